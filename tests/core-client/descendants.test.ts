import fc from "fast-check";
import { expect, test } from "vitest";
import { assertNoLiveDescendant } from "../../src/core-client/descendants.ts";
import { terminalSchema } from "../../src/core-client/terminal.ts";
import { record } from "./scripted-core.ts";

const live = (address, parent = null, fields = {}) => terminalSchema.parse(record(address, { parent, ...fields }));
const finished = (address, parent) => live(address, parent, { state: "finished" });

function verdict(terminals, { target = "t7", ignore = [], ...rest } = {}) {
  const byAddress = new Map(terminals.map((terminal) => [terminal.address, terminal]));
  const inventory = { terminals: byAddress, machines: [], silent: [], hiddenFinished: 0, ...rest };
  try {
    return assertNoLiveDescendant(inventory, target, { subject: `reviewer (${target})`, ignore });
  } catch (error) {
    return error;
  }
}

test("a live grandchild behind a finished child is named, and can't be waived", () => {
  const terminals = [live("t7"), finished("t8", "t7"), live("t9", "t8", { argv: ["npm", "run", "dev"] })];
  expect(verdict(terminals, { ignore: ["t8", "t9"] })).toMatchObject({
    code: "live_descendant",
    message: "Not closed: reviewer (t7) has a live descendant, t9 (npm run dev), started by t8.",
    hint: "End it with `hc kill t9`, then close again.",
  });
});

test("finished descendants, ancestors and siblings don't matter", () => {
  expect(verdict([live("t1"), live("t7", "t1"), finished("t8", "t7"), live("t9", "t1")])).toEqual([]);
});

test("descendants count when the target is finished or pruned, and on other machines", () => {
  expect(verdict([finished("t7"), live("t8", "t7")]).code).toBe("live_descendant");
  expect(verdict([live("t8", "t7")]).code).toBe("live_descendant");
  const remote = [live("t7"), finished("far/t1", "t7"), live("far/t2", "far/t1")];
  expect(verdict(remote, { ignore: ["far"] }).details).toEqual({ descendants: ["far/t2"] });
});

test("a chain that breaks after the target in core's counter refuses until that terminal is waived", () => {
  const terminals = [live("t1z"), finished("t21", "t20"), live("t22", "t21")];
  const error = verdict(terminals, { target: "t1z", ignore: ["t20"] });
  expect(error).toMatchObject({ code: "inventory_incomplete", hint: expect.stringContaining("--ignore t22") });
  expect(verdict(terminals, { target: "t1z", ignore: ["t22", "t5"] })).toEqual(["t22"]);
  expect(verdict([live("t100"), live("t101", "t9z")], { target: "t100" })).toEqual([]);
});

test("a break on another machine is in doubt, unless the terminal is older than the target", () => {
  expect(verdict([live("t7"), live("far/t2", "far/t1")]).code).toBe("inventory_incomplete");
  const machines = [{ name: "far", state: "connected" }];
  expect(verdict([live("t7"), live("t8", "far/t1")], { machines }).code).toBe("inventory_incomplete");
  expect(verdict([live("t3", "far/t1"), live("t7", "t3")], { machines })).toEqual([]);
  expect(verdict([live("t3", "far/t1"), live("t7", "t3"), live("t8", "t3")], { machines })).toEqual([]);
});

test("a terminal that a peer started can't be a descendant, unless that peer is also a machine, by any name", () => {
  const terminals = [live("t7"), live("t8", "laptop/t3"), live("t9", "t8")];
  const box = { name: "box", host: "server", id: "b0", state: "connected" };
  expect(verdict(terminals, { machines: [box] })).toEqual([]);
  for (const field of ["name", "host", "id"]) {
    expect(verdict(terminals, { machines: [{ ...box, [field]: "laptop" }] }).details).toEqual({ doubts: ["t8", "t9"] });
  }
});

test("a machine that is not connected refuses until it is waived", () => {
  const machines = [
    { name: "near", state: "connected" },
    { name: "far", state: "reconnecting" },
  ];
  expect(verdict([live("t7")], { machines }).message).toContain("machine far is not connected");
  expect(verdict([live("t7")], { machines, ignore: ["far", "near"] })).toEqual(["far"]);
});

test("hidden records and loops refuse instead of passing or hanging", () => {
  expect(verdict([live("t7")], { hiddenFinished: 1 }).code).toBe("inventory_incomplete");
  expect(verdict([live("t7"), live("t8", "t9"), finished("t9", "t8")]).message).toContain("loop");
  expect(verdict([live("t7", "t8"), live("t8", "t7")]).code).toBe("live_descendant");
});

test("a command line can't draw on the screen, and a crowd is cut short", () => {
  const crowd = Array.from({ length: 5000 }, (_, n) =>
    live(`far/t${n + 1}`, n ? `far/t${n}` : "t7", { argv: ["\x1b[2J"] }),
  );
  const { message } = verdict(crowd);
  expect(message).toContain("5000 live descendants: far/t1 (\\x1b[2J)");
  expect(message).toContain("and 4995 more");
});

test("whatever is pruned, a true live descendant never passes, and a full inventory is judged exactly", () => {
  const member = fc.record({ parent: fc.nat(), fate: fc.constantFrom("live", "finished", "pruned") });
  fc.assert(
    fc.property(fc.array(member, { minLength: 1, maxLength: 18 }), fc.nat(), (members, pick) => {
      const parentOf = (n) => members[n - 1].parent % n;
      const target = (pick % members.length) + 1;
      const descends = (n) => n > target && (parentOf(n) === target || descends(parentOf(n)));
      const endangered = members.some(({ fate }, index) => fate === "live" && descends(index + 1));
      const terminals = members.flatMap(({ fate }, index) =>
        fate === "pruned"
          ? []
          : [live(`t${index + 1}`, parentOf(index + 1) ? `t${parentOf(index + 1)}` : null, { state: fate })],
      );
      const result = verdict(terminals, { target: `t${target}` });
      if (endangered) expect(result.code).toMatch(/live_descendant|inventory_incomplete/);
      else if (terminals.length === members.length) expect(result).toEqual([]);
      else expect(result.code).not.toBe("live_descendant");
    }),
    { seed: 7501, numRuns: 2000 },
  );
});
