import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testBoard } from "./board.ts";

/** Gives a task whose check is running, and passes once `pass` is called. */
async function duringCheck(settings = {}) {
  const board = await testBoard();
  const [began, go] = ["began", "go"].map((name) => join(board.root, ".git", name));
  const check = `touch ${began}; until [ -e ${go} ]; do sleep 0.02; done`;
  board.configure({ check, ...settings });
  await board.add("api");
  const driver = board.drive({ wait: true });
  await (await board.worker("api")).submit({ "api.txt": "api\n" });
  await expect.poll(() => existsSync(began)).toBe(true);
  return { board, driver, check, pass: () => writeFileSync(go, "") };
}

test("a check that began under merge.auto merges nothing once that is off", async () => {
  const { board, check, pass } = await duringCheck({ merge: { auto: true } });
  board.configure({ check });
  pass();
  await board.held("api", "approval");
  expect(board.merges()).toEqual([]);
});

test("review that is turned on during a check is not skipped", async () => {
  const { board, check, pass } = await duringCheck({ merge: { auto: true } });
  board.configure({ check, merge: { auto: true }, review: "scripted" });
  pass();
  const reviewer = await board.worker("api-review");
  expect(board.merges()).toEqual([]);
  await reviewer.report("approved");
  await board.reaches("api", "merged");
});

test("a drop at the end of a check either stops the merge or is refused", async () => {
  const { board, driver, pass } = await duringCheck({ merge: { auto: true } });
  pass();
  const refusal = await board.library.dropTask({ name: "api" }).then(
    () => undefined,
    (error) => error.code,
  );
  const { tasks } = await driver.ended;
  expect([refusal, tasks[0].state, board.merges()]).toEqual(
    refusal ? ["wrong_state", "merged", ["api"]] : [undefined, "dropped", []],
  );
});
