import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { mutationsOf, tabsOf } from "../support/layout.ts";
import { startPuppet } from "../support/puppet.ts";
import { actor, DEAF, testTeam } from "../support/team.ts";

test("eight starts at once give eight tabs and no conflict, with addresses past t19", async () => {
  const { sandbox, lead } = await testTeam();
  sandbox.faults.skipAddresses(15);
  const names = Array.from({ length: 8 }, (_, index) => `worker ${index}`);
  const started = await Promise.all(names.map((name) => lead.ok("worker", "start", name, "--", ...DEAF)));

  expect(tabsOf(sandbox).sort()).toEqual([
    ["lead", lead.address],
    ...started.map(({ name, terminal }) => [name, terminal]),
  ]);
  expect(sandbox.clientCalls("doc.set")).toHaveLength(8);
  const late = started.find(({ terminal }) => terminal === "t1b");
  await lead.ok("tab", "rename", "t1b", "late");
  await lead.ok("worker", "close", late.name, "--no-handoff");
  expect(tabsOf(sandbox)).toHaveLength(8);
  expect(tabsOf(sandbox)[0]).toEqual(["lead", lead.address]);
});

test("a worker gets the caller's environment by a route that leaves it nowhere else", async () => {
  const { sandbox, lead } = await testTeam();
  const secret = "sk-'\"$(exit 1)`x`\\\nzq81";
  const caller = actor(sandbox, lead.address, {
    env: { API_KEY: secret, PI_SESSION_ID: "lead", CLAUDECODE: "1", TERM: "dumb", "odd.name": "x" },
  });
  const args = ["$HOME", "a b", "", "'; exit 1"];
  const worker = await startPuppet(caller, "api", { args, task: "Build it" });

  const seen = await worker.order("describe");
  expect(seen).toMatchObject({ args, cwd: sandbox.root, pid: sandbox.terminal(worker.terminal).pid });
  expect(seen.env).toMatchObject({
    API_KEY: secret,
    HC_TERMINAL_ID: worker.terminal,
    TERM: "xterm-256color",
    INTERCOM_ROOT: sandbox.root,
  });
  expect([seen.env.PI_SESSION_ID, seen.env.CLAUDECODE]).toEqual([undefined, undefined]);
  expect((await worker.ok("inbox")).messages).toMatchObject([{ kind: "task", from: "coordinator", text: "Build it" }]);

  expect(JSON.stringify(sandbox.calls)).not.toContain("zq81");
  const stored = readdirSync(sandbox.stateDir, { recursive: true }).map((path) => join(sandbox.stateDir, path));
  // In another process: closing a descriptor of the ledger here would drop the library's locks on it.
  const grep = spawn("grep", ["-l", "zq81", ...stored.filter((path) => statSync(path).isFile())]);
  expect(await text(grep.stdout)).toBe("");
});

test("placement labels come only after the tab, and a keep from the app's adoption is cleared", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  sandbox.faults.next("terminal.label", {
    after: ({ params }) => sandbox.call("terminal.keep", { terminal: params.terminal, keep: true }),
  });
  const { terminal } = await lead.ok("worker", "start", "api", "--", ...DEAF);
  expect(mutationsOf(sandbox)).toEqual(["terminal.run", "doc.set", "terminal.label", "terminal.keep"]);
  const [space] = sandbox.document().spaces;
  expect(sandbox.terminal(terminal)).toMatchObject({
    keep: false,
    labels: { "herdr.space": space.id, "herdr.tab": space.tabs[1].id },
  });
});

test("an app with its real timing never adopts a new worker, so one that is interrupted stays ended", async () => {
  const { sandbox, lead } = await testTeam({ app: { tickMs: 500, flushMs: 400 } });
  // Room for a tick on a busy machine. The wait ends as soon as the app has read the tab.
  writeFiles(sandbox.root, { ".intercom/config.json": '{ "layout": { "appGraceMs": 30000 } }' });
  await Promise.all(["api", "web"].map((name) => lead.library.startWorker({ name, argv: DEAF })));
  await sandbox.app.sync();
  expect(sandbox.calls.filter(({ method }) => method === "terminal.keep")).toEqual([]);
  expect(sandbox.app.lostEdits).toBe(0);
  expect(await lead.library.interruptWorker({ name: "api" })).toMatchObject({ outcome: "exited" });
});

test("an agent is labelled only once the app has read its tab, so the app never adopts it", async () => {
  const { sandbox, lead } = await testTeam();
  const folder = tempFolder();
  writeFileSync(join(folder, "pi"), "#!/bin/sh\nprintf 'Trust?\\033]7501;state=blocked\\007'\nexec cat\n", {
    mode: 0o755,
  });
  const caller = actor(sandbox, lead.address, { env: { PATH: `${folder}:${lead.env.PATH}` } });
  expect(await caller.ok("worker", "start", "api")).toMatchObject({ agent: "pi", state: "blocked", screen: "Trust?" });
  await sandbox.app.sync();
  expect(sandbox.calls.filter(({ method }) => method === "terminal.keep")).toEqual([]);
});

test("a name is taken whatever its case or normalisation, also by a start at the same moment", async () => {
  const { sandbox, lead } = await testTeam();
  const starts = await Promise.all(
    ["Caf\u00e9", "CAFE\u0301"].map((name) => lead.cli("worker", "start", name, "--", ...DEAF)),
  );
  expect(starts.map(({ error }) => error?.code).sort()).toEqual(["name_taken", undefined]);
  expect(sandbox.clientCalls("terminal.run")).toHaveLength(1);
});

test("reusing a closed worker's name makes a new worker, and the id reaches the old one", async () => {
  const { lead } = await testTeam();
  const old = await lead.ok("worker", "start", "api", "--task", "first", "--", ...DEAF);
  await lead.ok("worker", "close", "api", "--no-handoff");
  const fresh = await startPuppet(lead, "api");
  expect(fresh.id).not.toBe(old.id);
  expect((await fresh.ok("inbox")).messages).toEqual([]);
  expect(await lead.ok("worker", "show", "api")).toMatchObject({ id: fresh.id });
  expect(await lead.ok("worker", "show", old.id)).toMatchObject({ task: "first", stage: "closed" });
});

test("the name of a worker that exited is free once the app has removed its pane, and its screen is kept", async () => {
  const { sandbox, lead } = await testTeam();
  const old = await lead.ok("worker", "start", "api", "--", "echo", "last words");
  await expect.poll(() => tabsOf(sandbox)).toHaveLength(1);
  await lead.ok("worker", "start", "api", "--", ...DEAF);
  expect((await lead.ok("worker", "show", old.id)).handoff).toMatchObject({ mechanical: true, summary: "last words" });
});

test.each([
  ["a control character in the name", ["a\x1b[2J", "--", "cat"], "invalid_input"],
  ["a reserved name", ["Coordinator", "--", "cat"], "invalid_input"],
  ["a long name", ["x".repeat(65), "--", "cat"], "limit_exceeded"],
  ["a missing program", ["api", "--", "no-such-program"], "program_not_found"],
  ["a missing folder", ["api", "--cwd", "nowhere", "--", "cat"], "invalid_input"],
  ["an empty task", ["api", "--task", "", "--", "cat"], "invalid_input"],
  ["an unknown agent", ["api", "--agent", "hal"], "invalid_input"],
  ["a flag as the model", ["api", "--agent", "pi", "--model=--approve"], "invalid_input"],
  ["a task without --task", ["api", "fix", "it"], "usage"],
])("%s is refused before any effect", async (_what, args, code) => {
  const { sandbox, lead } = await testTeam();
  expect(await lead.cli("worker", "start", ...args)).toMatchObject({ code: 2, error: { code, changed: "nothing" } });
  expect(mutationsOf(sandbox)).toEqual([]);
});

test("programs are found on PATH in plain order, whatever their folders are called", async () => {
  const { sandbox, lead } = await testTeam();
  const folders = ["node_modules/.bin", "bin"].map((name) => join(tempFolder(), name));
  for (const folder of folders) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "tool"), '#!/bin/sh\necho "$0"\nexec cat\n', { mode: 0o755 });
  }
  const caller = actor(sandbox, lead.address, { env: { PATH: [...folders, lead.env.PATH].join(":") } });
  const { terminal } = await caller.ok("worker", "start", "api", "--", "tool");
  await expect.poll(() => sandbox.screen(terminal)).toContain(join(folders[0], "tool"));
});

test("the Windows launcher passes on the environment, the arguments and the exit code, and deletes its file", async () => {
  const folder = tempFolder();
  const file = join(folder, "environment");
  writeFileSync(file, JSON.stringify({ API_KEY: "secret" }));
  const launcher = fileURLToPath(new URL("../../dist/launch.js", import.meta.url));
  const child = spawn(process.execPath, [
    launcher,
    file,
    "sh",
    "-c",
    'echo "$API_KEY $1" > "$0"; exit 3',
    join(folder, "seen"),
    "a & b",
  ]);
  await expect.poll(() => child.exitCode).toBe(3);
  expect(readFileSync(join(folder, "seen"), "utf8")).toBe("secret a & b\n");
  expect(existsSync(file)).toBe(false);
});

test("a worker whose terminal is removed during its start is reported as exited", async () => {
  const { sandbox, lead } = await testTeam();
  sandbox.faults.next("terminal.label", {
    before: async ({ params: { terminal } }) => {
      await sandbox.finished(terminal);
      sandbox.faults.prune(terminal);
    },
  });
  expect(await lead.ok("worker", "start", "api", "--", "true")).toMatchObject({ stage: "submitted", state: "exited" });
});
