import { renameSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseSince } from "../../src/base/time.ts";
import { actor, CLI, DEAF, testTeam } from "../support/team.ts";

async function busyTeam() {
  const { sandbox, lead } = await testTeam();
  for (const name of ["api", "web"]) {
    await lead.library.startWorker({ name, argv: DEAF });
    await lead.library.send({ to: name, text: `for ${name}` });
  }
  return { sandbox, lead };
}

/** As an update of core does. */
function deleteSocket({ socket }) {
  renameSync(socket, `${socket}.away`);
  return () => renameSync(`${socket}.away`, socket);
}

/** Sorted, as two entries can fall in the same millisecond. */
const summary = ({ entries }) => entries.map(({ action, subject }) => `${action} ${subject}`).sort();

test.each([
  ["has no socket", deleteSocket],
  ["doesn't answer", (sandbox) => sandbox.faults.stopAnswering()],
])("log and history work while core %s", async (_, takeDown) => {
  const { sandbox, lead } = await busyTeam();
  const log = await lead.ok("log");
  onTestFinished(takeDown(sandbox));
  expect(await lead.ok("log")).toEqual(log);
  expect((await lead.ok("history", "web")).messages.map(({ text }) => text)).toEqual(["for web"]);
});

test("while core is down, a worker that has lost its token still sees only its own mail", async () => {
  const { sandbox, lead } = await busyTeam();
  const script = 'read go; unset INTERCOM_TOKEN; "$@" history; "$@" log; cat';
  const argv = ["sh", "-c", script, "sh", process.execPath, CLI];
  const { terminal } = await lead.library.startWorker({ name: "spy", task: "for spy", argv });
  onTestFinished(deleteSocket(sandbox));
  sandbox.type(terminal, "\r");
  await expect.poll(() => sandbox.screen(terminal)).toMatch(/for spy.*A worker can't use "log"/s);
  expect(await sandbox.screen(terminal)).not.toContain("for web");
});

test("log chooses by worker and by time, and prints local time", async () => {
  const { sandbox, lead } = await busyTeam();
  const web = await lead.ok("log", "web");
  expect(summary(web)).toEqual(["send web", "worker start web"]);
  const { at } = web.entries[0];
  expect(summary(await lead.ok("log", "--since", at))).toEqual(summary(web));
  expect(summary(await lead.ok("log", "api", "--since", "1h"))).toEqual(["send api", "worker start api"]);
  expect((await lead.ok("log", "--since", "1h", "--limit", "1")).entries).toHaveLength(1);
  expect((await lead.cli("log", "nobody")).error.code).toBe("not_found");

  const inIndia = actor(sandbox, lead.address, { env: { TZ: "Asia/Kolkata" } });
  const local = new Date(at).toLocaleString("sv", { timeZone: "Asia/Kolkata" });
  expect((await inIndia.text("log", "web", "--since", local)).stdout).toContain(
    `${local} coordinator: worker start web`,
  );

  const { output } = lead.start(["log", "web", "--follow"]);
  await expect.poll(() => output.stdout).toContain("for web");
  for (const to of ["api", "web"]) await lead.library.send({ to, text: `later for ${to}` });
  await expect.poll(() => output.stdout).toContain("later for web");
  expect(output.stdout).not.toContain("for api");
});

test("--since takes an age or a time, which is local unless it has a zone", () => {
  vi.stubEnv("TZ", "Europe/Berlin");
  onTestFinished(() => void vi.unstubAllEnvs());
  const since = (text) => new Date(parseSince(text, Date.parse("2026-03-02T10:00Z"))).toISOString().slice(0, 16);
  expect(["90m", "9:30", "11:30", "2026-03-01", "2026-03-01 14:30", "2026-03-01T14:30Z"].map(since)).toEqual([
    "2026-03-02T08:30",
    "2026-03-02T08:30",
    "2026-03-01T10:30",
    "2026-02-28T23:00",
    "2026-03-01T13:30",
    "2026-03-01T14:30",
  ]);
  for (const text of ["", "5", "soon", "25:00", "2026-02-30"]) expect(() => since(text)).toThrow("neither an age");
});

test("list and ls show the status", async () => {
  const { lead } = await busyTeam();
  for (const words of [["ls"], ["worker", "list"]]) expect((await lead.ok(...words)).workers).toHaveLength(2);
});

test("a screen is shown and saved without its runs of blank lines", async () => {
  const { lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: ["sh", "-c", "printf '\\n\\ntop\\n\\n\\n\\n\\nbottom'; cat"] });
  await expect.poll(async () => (await lead.library.readWorker({ name: "api" })).text).toBe("top\n\nbottom");
  const { workers } = await lead.library.closeWorkers({ names: ["api"], noHandoff: true });
  expect(workers[0].handoff.summary).toBe("top\n\nbottom");
});
