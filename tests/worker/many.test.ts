import { spawn } from "node:child_process";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { tabsOf } from "../support/layout.ts";
import { DEAF, testTeam } from "../support/team.ts";
import { limitedArgv } from "../support/ulimit.ts";

async function teamOf(count, descriptors = 256) {
  const { sandbox, lead } = await testTeam({ app: false });
  writeFiles(sandbox.root, { ".intercom/config.json": { layout: { appGraceMs: 0 } } });
  // It is started first and waits, because a later child of this process would inherit every worker's PTY.
  const argv = limitedArgv(`-n ${descriptors}`, ["worker", "close", "--all", "--no-handoff"]);
  const closer = spawn("sh", ["-c", 'read go && exec "$@"', "sh", ...argv], { env: lead.env, cwd: sandbox.root });
  onTestFinished(() => void closer.stdin.end());
  const workers = [];
  for (let index = 0; index < count; index++) {
    workers.push(await lead.library.startWorker({ name: `w${index}`, argv: DEAF }));
  }
  const closeAll = () => {
    closer.stdin.write("go\n");
    return json(closer.stdout);
  };
  return { sandbox, lead, workers, closeAll };
}

test("200 workers close under a limit of 256 descriptors", { timeout: 300_000 }, async () => {
  const { sandbox, lead, closeAll } = await teamOf(200);
  expect((await closeAll()).error?.message).toBeUndefined();
  expect(tabsOf(sandbox)).toEqual([["lead", lead.address]]);
});

test("a worker that is slow to hand off holds up no other", async () => {
  const { sandbox, lead, workers } = await teamOf(40);
  const [slow, ...rest] = workers;
  for (const { terminal } of rest) await sandbox.call("terminal.kill", { terminal });
  const closing = lead.library.closeWorkers({ all: true });
  await expect.poll(() => tabsOf(sandbox).map(([name]) => name), { timeout: 60_000 }).toEqual(["lead", slow.name]);
  await sandbox.call("terminal.kill", { terminal: slow.terminal });
  await closing;
});

test("running out of descriptors is reported as that", async () => {
  const { closeAll } = await teamOf(32, 48);
  const { error } = await closeAll();
  const codes = error.details.outcomes.flatMap(({ error }) => error?.code ?? []);
  expect(new Set(codes)).toEqual(new Set(["too_many_open_files"]));
  expect(error.hint).toContain("ulimit -n");
});
