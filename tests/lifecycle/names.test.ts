import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { newTerminalName } from "../../src/lifecycle/terminal-name.ts";
import { assertName } from "../../src/sandbox/core/names.ts";
import { DEAF, testTeam } from "../support/team.ts";

const TOKEN = "38df9748".padEnd(32, "0");

test("any title gives a name that core takes", () => {
  const titles = ["api", "Café API!", "計画", "--all", "t2", "a-very-long-name-for-a-worker"];
  expect(titles.map((title) => newTerminalName(title, TOKEN))).toEqual(
    ["api", "cafe-api", "worker", "all", "t2", "a-very-long-name-for-a"].map((word) => `${word}.38df9748`),
  );
  fc.assert(
    fc.property(fc.string({ unit: "grapheme", size: "large" }), (title) => assertName(newTerminalName(title, TOKEN))),
  );
});

test("a worker is the coordinator's child and the monitor is nobody's, each with a readable name", async () => {
  const { sandbox, lead } = await testTeam();
  const worker = await lead.library.startWorker({ name: "api", argv: DEAF });
  const monitor = await lead.library.openMonitor();
  expect([worker, monitor].map(({ terminal }) => sandbox.terminal(terminal))).toMatchObject([
    { name: expect.stringMatching(/^api\.[0-9a-f]{8}$/), parent: lead.address },
    { name: expect.stringMatching(/^intercom-monitor\.[0-9a-f]{8}$/), parent: null },
  ]);
  await expect.poll(() => sandbox.screen(monitor.terminal)).toContain("api");
  await lead.library.closeMonitor();
  expect(sandbox.app.toasts).toEqual([]);
});

describe("a start that was fenced with no name on record", () => {
  async function fenced() {
    const { sandbox, lead } = await testTeam();
    sandbox.faults.next("terminal.run", { drop: true });
    const id = (await lead.cli("worker", "start", "api", "--", ...DEAF)).error.details.fence;
    const ledger = new Ledger(sandbox.stateDir);
    onTestFinished(() => ledger.close());
    const { token } = ledger.records.update(ledger.records.find(id), { terminalName: null });
    const run = { argv: DEAF, name: `intercom-${token.slice(0, 23)}`, labels: { "intercom.token": token } };
    const copies = () => sandbox.terminals().filter(({ labels }) => labels["intercom.token"] === token);
    return { sandbox, copies, arrive: () => sandbox.call("terminal.run", run), recover: () => lead.cli("recover", id) };
  }

  test("is found under its old name", async () => {
    const { copies, arrive, recover } = await fenced();
    const { address } = await arrive();
    expect((await recover()).result).toMatchObject({ outcome: "opened", terminal: address });
    expect(copies()).toHaveLength(1);
  });

  test("gets no twin when it reaches core late", async () => {
    const { sandbox, copies, arrive, recover } = await fenced();
    sandbox.faults.next("terminal.run", { before: arrive });
    expect((await recover()).error).toMatchObject({ details: { kind: "name_taken" } });
    expect((await recover()).result).toMatchObject({ outcome: "opened" });
    expect(copies()).toHaveLength(1);
  });
});
