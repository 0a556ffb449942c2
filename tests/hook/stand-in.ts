// A worker that calls Intercom's hooks as Claude Code or Codex would, when its test says so.
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../../src/base/shell-word.ts";
import { tempFolder } from "../support/folders.ts";
import { teamWithMachines } from "../support/machines.ts";
import { PROGRAM, stringsOf } from "../support/puppet.ts";
import { CLI, testTeam } from "../support/team.ts";

export const CONVERSATION = "11111111-1111-4111-8111-111111111111";

export async function teamWithStandIn(agent: "claude" | "codex", task?: string, { onMachine = false } = {}) {
  const home = tempFolder();
  const [socket, program, transcript] = ["s", "agent", "transcript.jsonl"].map((name) => join(home, name));
  const command = [process.execPath, PROGRAM, socket, CLI].map(shellWord).join(" ");
  writeFileSync(program, `#!/bin/sh\nexec ${command}\n`, { mode: 0o755 });
  mkdirSync(join(home, "herdr-intercom"));
  writeFileSync(join(home, "herdr-intercom", "config.json"), JSON.stringify({ agents: { [agent]: { program } } }));
  const { sandbox, lead, box } = await (onMachine
    ? teamWithMachines(undefined, { options: { env: { XDG_CONFIG_HOME: home } } })
    : testTeam({ env: { ...process.env, XDG_CONFIG_HOME: home } }));

  const write = (...entries: object[]) => {
    const stamped = entries.map((entry) => JSON.stringify({ timestamp: new Date().toISOString(), ...entry }));
    appendFileSync(transcript, `${stamped.join("\n")}\n`);
  };
  write(agent === "claude" ? { sessionId: CONVERSATION } : { type: "session_meta", payload: { id: CONVERSATION } });

  /** Takes the strings of the program that `launch` starts, and announces its conversation. */
  async function run(launch: () => Promise<unknown>) {
    rmSync(socket, { force: true });
    const launched = launch();
    const puppet = await stringsOf(socket);
    const hook = (name: string, fields = {}, ...args: string[]) => {
      const event = { hook_event_name: name, session_id: CONVERSATION, transcript_path: transcript, ...fields };
      return puppet.order("hook", { args: [agent, ...args], input: JSON.stringify(event) });
    };
    await hook("SessionStart");
    await launched;
    return { ...puppet, hook, waiter: () => hook("Stop", {}, "--wait") };
  }

  return {
    ...{ sandbox, lead, box, write, run },
    worker: await run(() => lead.library.startWorker({ name: "api", agent, task, on: onMachine ? "box" : undefined })),
    send: async (text: string) => (await lead.library.send({ to: "api", text })).messages[0].id,
    stateOf: async (id: string) => (await lead.library.history({ with: id })).messages[0].state,
  };
}
