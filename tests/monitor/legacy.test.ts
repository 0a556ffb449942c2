import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { connectCore } from "../../src/core-client/connection.ts";
import { resolveEndpoint } from "../../src/core-client/endpoint.ts";
import { listFiles, writeFiles } from "../support/files.ts";
import { testSandbox } from "../support/sandbox.ts";
import { actor } from "../support/team.ts";

const fileOf = (session) =>
  `.pi-intercom/monitor-${createHash("sha256").update(session).digest("hex").slice(0, 24)}.json`;
const FILE = fileOf("s-1");
const LOCK = `${FILE}.lock`;
const v1 = (more) => ({
  version: 1,
  sessionId: "s-1",
  workspace: "w",
  caller: "c",
  pane: "p",
  stage: "submitted",
  ...more,
});

async function withOld(files, options) {
  const sandbox = await testSandbox(options);
  const { address } = await sandbox.openTerminal();
  const lead = actor(sandbox, address, { env: { PI_SESSION_ID: "s-1" } });
  const root = writeFiles(sandbox.root, files);
  return {
    sandbox,
    lead,
    root,
    open: () => lead.library.openMonitor(),
    files: () => listFiles(root).map((file) => file.replace(/\.retired-[0-9a-f-]{36}$/, ".retired")),
    mutations: () => sandbox.clientCalls("terminal.run", "terminal.kill", "terminal.label", "doc.set"),
  };
}

test.each(["submitted", "observed", "closed"])("a record at stage %s is archived whole by an open", async (stage) => {
  const { root, open, files } = await withOld({ [FILE]: v1({ stage }) });
  expect((await open()).opened).toBe(true);
  expect(files()).toEqual([`${FILE}.retired`]);
  expect(JSON.parse(readFileSync(join(root, listFiles(root)[0]), "utf8"))).toEqual(v1({ stage }));
});

test("a completed record stays when the open is refused", async () => {
  const { sandbox, lead, open, files } = await withOld({ [FILE]: v1() }, { app: false });
  await lead.library.takeover();
  sandbox.setDocument(sandbox.documentText().replaceAll(`"${lead.address}"`, '"t99"'));
  await expect(open()).rejects.toMatchObject({ code: "not_placed", changed: "nothing" });
  expect(files()).toEqual([FILE]);
});

test("doctor lists the fence that an old record makes", async () => {
  const { lead } = await withOld({ [FILE]: v1({ stage: "split_pending" }) });
  await lead.library.takeover();
  expect((await lead.ok("doctor")).checks.filter(({ name }) => name === "fences")).toMatchObject([
    { status: "warn", detail: expect.stringContaining("pi-intercom") },
  ]);
});

test("another session's record and lock are ignored", async () => {
  const other = { [fileOf("s-2")]: v1({ sessionId: "s-2", stage: "run_pending" }), [`${fileOf("s-2")}.lock`]: "" };
  const all = { ...other, [FILE]: v1({ sessionId: "s-3", stage: "run_pending" }) };
  const { lead, open, files } = await withOld(all);
  expect((await lead.library.fences()).fences).toEqual([]);
  await open();
  expect(files()).toEqual(Object.keys(all).sort());
});

test.each([
  [
    "a pending record",
    { [FILE]: v1({ stage: "split_pending" }) },
    /stopped at stage split_pending/,
    [`${FILE}.retired`],
  ],
  ["an incomplete record", { [FILE]: v1({ pane: "" }) }, /is incomplete/, [`${FILE}.retired`]],
  ["a damaged record", { [FILE]: '{"version": 1,' }, /is damaged/, [`${FILE}.retired`]],
  ["a later version's record", { [FILE]: v1({ version: 3 }) }, /no known format/, [`${FILE}.retired`]],
  ["a lock on a completed record", { [FILE]: v1(), [LOCK]: "" }, /\.lock is held/, [FILE, `${LOCK}.retired`]],
  [
    "a lock on a pending record",
    { [FILE]: v1({ stage: "run_pending" }), [LOCK]: "" },
    /run_pending.*\.lock/,
    [`${LOCK}.retired`, `${FILE}.retired`],
  ],
])("%s is a fence until it is abandoned", async (_, old, evidence, left) => {
  const { sandbox, lead, open, files, mutations } = await withOld(old);
  await expect(open()).rejects.toMatchObject({ code: "fenced", exitCode: 6, changed: "nothing" });
  const { fences } = await lead.library.fences();
  const [{ id }] = fences;
  expect(fences[0].evidence.join(" ")).toMatch(evidence);
  expect((await lead.library.status()).fences).toMatchObject([{ id }]);
  await expect(lead.library.recover({ id })).rejects.toMatchObject({
    hint: expect.stringContaining(`${id} --abandon`),
  });
  expect(files()).toEqual(Object.keys(old));

  const withoutSession = actor(sandbox, lead.address);
  expect((await withoutSession.library.recover({ id, abandon: true })).outcome).toBe("abandoned");
  expect([files(), mutations()]).toEqual([left, []]);
  expect((await open()).opened).toBe(true);
});

test.each(["submitted", "run_pending"])(
  "a version-2 record at %s refuses only while its terminal lives",
  async (stage) => {
    const { sandbox, lead, root, open, files, mutations } = await withOld({});
    const token = "ab".repeat(16);
    const labels = stage === "run_pending" ? { "pi-intercom.monitor.token": token } : {};
    const { address, created_ms } = await sandbox.call("terminal.run", { argv: ["/bin/cat"], labels });
    const connection = await connectCore(currentRuntime(), resolveEndpoint(currentRuntime(), sandbox.socket));
    const core = connection.core.id;
    connection.close();
    const ran = stage === "submitted" && { terminal: address, created: created_ms };
    const record = JSON.stringify({ version: 2, sessionId: "s-1", stage, core, token, ...ran });
    writeFiles(root, { [FILE]: record });
    const refused = await lead.cli("monitor", "open");
    expect([refused.code, refused.error.message, mutations()]).toEqual([4, expect.stringContaining(address), []]);

    await sandbox.call("terminal.kill", { terminal: address });
    await open();
    expect([files(), readFileSync(join(root, FILE), "utf8")]).toEqual([[FILE], record]);
  },
);
