// More than one driver, none at all, and a reboot. The crash sweep kills a driver at each of its steps.
import { expect, test } from "vitest";
import { CHECK, testBoard } from "./board.ts";

test("two drivers at once start each task once and merge it once", async () => {
  const board = await testBoard({ check: CHECK });
  await board.add("one", "two", { name: "three", after: ["one", "two"] });
  const runs = [board.lead.cli("run", "--auto"), board.lead.cli("run", "--auto")];
  await Promise.all([board.finish("one"), board.finish("two")]);
  await board.finish("three");
  expect(await Promise.all(runs)).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(board.merges().toSorted()).toEqual(["one", "three", "two"]);
  expect(board.sandbox.clientCalls("terminal.run")).toHaveLength(3);
});

test("a waiting driver takes over from one that stops, and --auto ends with its run", async () => {
  const board = await testBoard();
  await board.add("api");
  const first = board.drive();
  const api = await board.worker("api");
  board.drive({ wait: true });
  await first.stop();
  await api.submit({ "api.txt": "api\n" });
  await board.held("api", "approval");
});

test("a reboot in mid-plan loses no submission, and replaces no author", async () => {
  const board = await testBoard({ check: CHECK });
  await board.add("api", "web", { name: "docs", after: ["api", "web"] });
  const { stop } = board.drive();
  const [api] = [await board.worker("api"), await board.worker("web")];
  await stop();
  await api.submit({ "api.txt": "api\n" });

  const lead = await board.reboot();
  expect(await lead.cli("run", "--auto")).toMatchObject({
    code: 4,
    error: { details: { tasks: [{ state: "merged" }, { held: { reason: "crashed" } }, { state: "waiting" }] } },
  });
  await lead.ok("task", "retry", "web");
  const running = lead.cli("run", "--auto");
  await (await board.resumed("web")).submit({ "web.txt": "web\n" });
  await board.finish("docs");
  expect(await running).toMatchObject({ code: 0 });
  expect(board.merges()).toEqual(["api", "web", "docs"]);
  expect((await board.kindsIn("web")).filter((kind) => kind === "started")).toHaveLength(1);
});

test("a configuration that breaks in mid-plan ends the run with its cause, and holds no task", async () => {
  const board = await testBoard();
  await board.add("api");
  const { ended } = board.drive();
  const api = await board.worker("api");
  board.configure({ maxWorkers: "many" });
  await api.submit({ "api.txt": "api\n" });
  expect(await ended).toMatchObject({ code: "invalid_config", message: expect.stringContaining("maxWorkers") });
  board.configure({});
  expect(await board.drive().ended).toMatchObject({ tasks: [{ state: "merged" }] });
});
