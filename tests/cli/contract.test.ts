import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import { tempFolder } from "../support/folders.ts";
import { mutationsOf } from "../support/layout.ts";
import { DEAF, startCli, testTeam } from "../support/team.ts";

const COMMANDS = [
  "doctor",
  "status",
  "layout",
  "takeover",
  "recover",
  "log",
  "tab rename api x",
  "monitor open",
  "monitor close",
  "monitor watch",
  "worker start api -- cat",
  "worker close api",
  "worker show api",
  "worker resume api",
  "send api x",
  "ask api x",
  "reply m1 x",
  "inbox",
  "wait",
  "report done",
  "handoff x",
];

test.each(COMMANDS)(
  "outside herdr, `%s` says what is missing, points to the demo and stores nothing",
  async (command) => {
    // The default endpoint lies in the test's own runtime folder, where no core listens.
    const { HC_SOCKET: _private, ...inherited } = process.env;
    const env = { ...inherited, INTERCOM_STATE_DIR: join(tempFolder(), "state") };
    expect(await startCli(["--json", ...command.split(" ")], { env }).ended).toMatchObject({
      code: 3,
      stderr: "",
      error: { code: "not_in_herdr", changed: "nothing", hint: expect.stringContaining("intercom demo") },
    });
    expect(existsSync(env.INTERCOM_STATE_DIR)).toBe(false);
  },
);

test.each([
  "",
  "sned",
  "worker",
  "send api",
  "send api --kye",
  "status --nope",
  "wait --timeout soon",
  "report finished",
  "monitor open --placement left",
  "recover --abandon",
])("bad usage, `%s`, is exit 2 and one JSON object", async (command) => {
  const { code, stdout, stderr } = await startCli([...command.split(" ").filter(Boolean), "--json"]).ended;
  expect([code, stderr]).toEqual([2, ""]);
  const next = command === "recover --abandon" ? [{ operation: "recover", input: {} }] : undefined;
  expect(JSON.parse(stdout)).toEqual({
    ok: false,
    error: {
      code: expect.any(String),
      message: expect.any(String),
      hint: expect.any(String),
      next,
      changed: "nothing",
    },
  });
});

test("without --json an error goes to standard error, with its cause, what changed and the fix", async () => {
  const { lead } = await testTeam();
  const { code, stdout, stderr } = await lead.text("worker", "show", "\x1b[2J");
  expect([code, stdout]).toEqual([4, ""]);
  expect(stderr).toMatch(/has no worker named "\\x1b\[2J"\.\nNothing changed\. .*intercom worker start/);
});

test("--version and --help work anywhere", async () => {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  expect(await startCli(["--version"]).ended).toMatchObject({ code: 0, stdout: `${version}\n` });
  expect(await startCli(["worker", "close", "--help"]).ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("--no-handoff"),
  });
});

test("after --, words that look like options are text or the worker's own", async () => {
  const { sandbox, lead } = await testTeam();
  const { stdout } = await lead.text(
    "worker",
    "start",
    "api",
    "--",
    "sh",
    "-c",
    'echo "$@"; exec cat',
    "sh",
    "--json",
    "--root",
    "x",
  );
  expect(stdout).toMatch(/^Started api/);
  await expect.poll(() => sandbox.screen("t2")).toContain("--json --root x");
  await lead.ok("send", "api", "--", "--force");
  await lead.ok("send", "api", "--force is the flag", "--key", "k");
  expect((await lead.ok("history")).messages.map(({ text }) => text)).toEqual(["--force", "--force is the flag"]);
});

test("--socket wins over the environment", async () => {
  const { sandbox } = await testTeam();
  expect((await startCli(["--json", "status"]).ended).error).toMatchObject({ code: "core_unreachable" });
  expect((await startCli(["--json", "status", "--socket", sandbox.socket]).ended).result).toMatchObject({
    workers: [],
    monitor: null,
  });
});

test("doctor only reads, and says which edits are possible here and what is fenced", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const statuses = async () =>
    Object.fromEntries((await lead.ok("doctor")).checks.map(({ name, status }) => [name, status]));
  sandbox.setDocument(
    readFileSync(new URL("../../fixtures/documents/mod-float.json", import.meta.url), "utf8").replace('"t2"', '"t8"'),
  );
  expect(await statuses()).toMatchObject({
    endpoint: "ok",
    core: "ok",
    methods: "ok",
    terminal: "ok",
    "monitor tab": "ok",
    "monitor panel": "warn",
  });
  expect(mutationsOf(sandbox)).toEqual([]);
  expect(existsSync(join(sandbox.stateDir, "ledger.db"))).toBe(false);

  sandbox.faults.next("terminal.run", { drop: true });
  await lead.cli("worker", "start", "api", "--", ...DEAF);
  expect(await statuses()).toMatchObject({ team: "ok", fences: "warn" });
});

test("the library exports little, and throws the command line's errors", async () => {
  const { lead } = await testTeam();
  expect(Object.keys(library).sort()).toEqual(["IntercomError", "createIntercom"]);
  const refusal = await lead.library.showWorker({ name: "api" }).catch((error) => error);
  expect(refusal).toBeInstanceOf(library.IntercomError);
  expect(JSON.parse(JSON.stringify(refusal))).toEqual((await lead.cli("worker", "show", "api")).error);
  await expect(lead.library.send({ to: "api", txet: "x" })).rejects.toMatchObject({
    code: "invalid_input",
    message: expect.stringContaining("txet"),
  });
});

test("a library wait ends when its signal aborts", async () => {
  const { lead } = await testTeam();
  await lead.library.takeover();
  await expect(lead.library.inbox({ wait: true }, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({
    code: "cancelled",
  });
});
