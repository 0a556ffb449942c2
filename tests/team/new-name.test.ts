import { expect, test } from "vitest";
import { cleanWorkerName } from "../../src/team/new-name.ts";
import { DEAF, testTeam } from "../support/team.ts";

test.each([
  "coordinator\u200d",
  "co\u00adordinator",
  "c\u043e\u043erdinator",
  "us er",
  "\u200b",
  "\u3164",
  "\u2800\ufe0f",
])("the name %j is refused, as it shows nothing or only looks like a reserved one", (name) =>
  expect(() => cleanWorkerName(name)).toThrow(/shows nothing|only looks like/),
);

test.each(["👩‍💻", "тест", "users", "coordinateur", "用户", "می‌رود"])("the name %j is allowed", (name) => {
  expect(cleanWorkerName(name)).toBe(name);
});

test("a name that takes mail meant for several workers is started with a warning", async () => {
  const { lead } = await testTeam();
  const warningsOf = async (name) => (await lead.library.startWorker({ name, argv: DEAF })).warnings;
  expect(await warningsOf("All")).toEqual([expect.stringContaining("reaches only that worker")]);
  expect(await warningsOf("a,b")).toEqual([expect.stringContaining("not read as a list")]);
  expect(await warningsOf("api")).toEqual([]);
});
