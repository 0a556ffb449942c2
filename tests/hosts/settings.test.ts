// Workers whose agents the user has set up in their own ways.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../support/folders.ts";
import { actor } from "../support/team.ts";
import { shell } from "./agents.ts";
import { filesIn, inOrder, startRig } from "./rig.ts";

test("in plan mode a Claude Code worker reports and hands off alone, and nothing else is approved", async () => {
  const { sandbox, lead, startWorker, send, reaches, behaviour } = await startRig({
    claudeSettings: { permissions: { defaultMode: "plan" }, useAutoModeDuringPlan: false },
  });
  await startWorker("claude", "api", "--task", "Plan it");
  expect((await lead.ok("wait", "--timeout", "60")).messages).toMatchObject([{ status: "done" }]);
  expect((await lead.ok("worker", "close", "api")).workers[0].handoff.summary).toBe("api hands off");

  behaviour.script = inOrder([["Make it"], shell("claude", "touch made")]);
  const terminal = await startWorker("claude", "web");
  await send("web", "Make it");
  await reaches(terminal, /blocked/);
  expect(existsSync(join(sandbox.root, "made"))).toBe(false);
});

test("a Codex whose program has another name is woken", async () => {
  const { sandbox, lead, reaches, trustHooks, hears, rests, send } = await startRig();
  const installed = filesIn(join(import.meta.dirname, "node_modules", "@openai"));
  const folder = tempFolder();
  const program = join(folder, "codex-x86_64-unknown-linux-musl");
  symlinkSync(
    installed.find((path) => /\/vendor\/.*\/codex$/.test(path)),
    program,
  );
  mkdirSync(join(folder, "herdr-intercom"), { recursive: true });
  writeFileSync(join(folder, "herdr-intercom", "config.json"), JSON.stringify({ agents: { codex: { program } } }));
  const starter = actor(sandbox, lead.address, { env: { XDG_CONFIG_HOME: folder } });
  const { terminal } = await starter.ok("worker", "start", "api", "--agent", "codex", "--model", "api", "--task", "Go");
  await reaches(terminal, /blocked/);
  await trustHooks(terminal);
  expect(sandbox.terminal(terminal).argv).toContain(program);
  await hears("api", "Reported done");
  await rests(terminal);
  await send("api", "Wake up");
  await hears("api", "Wake up");
});
