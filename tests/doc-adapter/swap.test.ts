import { expect, test } from "vitest";
import { renameTab } from "../../src/doc-adapter/edits.ts";
import { swapLayout } from "../../src/doc-adapter/swap.ts";
import { failure, scriptedCore } from "../core-client/scripted-core.ts";
import { block, layoutOf, tabOf } from "./layouts.ts";

const named = (name) => layoutOf({ ...tabOf("a", [block("t1")]), name }).value;

/** Core answers each read with the next of `values`. */
async function renameWith(values, onSet = () => ({ version: 8 })) {
  const core = await scriptedCore({ "doc.get": () => ({ value: values.shift(), version: 7 }), "doc.set": onSet });
  const swapping = swapLayout(await core.connect(), (document) => renameTab(document, "t1", "api"));
  const outcome = await swapping.catch(() => failure(swapping));
  return { outcome, core, calls: core.requests.slice(2).map(({ method }) => method) };
}

test("an edit is written once, at the version that was read", async () => {
  const { outcome, core, calls } = await renameWith([named("")]);
  expect([outcome.written, calls]).toEqual([true, ["doc.get", "doc.set"]]);
  expect(core.sent("doc.set")[0].params).toEqual({ name: "herdr-app", value: named("api"), version: 7 });
});

test("nothing is written when the wanted state holds", async () => {
  const { outcome, calls } = await renameWith([named("api")]);
  expect([outcome.written, calls]).toEqual([false, ["doc.get"]]);
});

test.each([
  ["did what we wanted", named("api"), { written: false }],
  ["did something else", named("theirs"), { code: "conflict", changed: "nothing", exitCode: 5 }],
  ["removed the pane", null, { code: "conflict" }],
])("after a conflict with a writer who %s, it reads once and never writes again", async (_, theirs, expected) => {
  const { outcome, calls } = await renameWith([named(""), theirs], ({ refuse }) => refuse("conflict"));
  expect(outcome).toMatchObject(expected);
  expect(calls).toEqual(["doc.get", "doc.set", "doc.get"]);
});

test("a lost reply is unknown, and is not replayed", async () => {
  const { outcome, calls } = await renameWith([named("")], ({ socket }) => void socket.destroy());
  expect([outcome.code, calls]).toEqual(["outcome_unknown", ["doc.get", "doc.set"]]);
});
