import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { compactScreen, printable } from "../../src/base/text.ts";
import { quote } from "../../src/operations/render/text.ts";
import { actor, CLI, DEAF, testTeam } from "../support/team.ts";

test.each([
  ["short lines", "123\n", "  | 123\n"],
  ["control characters", "abc\x01", "abc\\x01"],
])("16 MB of %s are printed within a small heap", async (_, unit, printed) => {
  const { sandbox, lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: DEAF });
  const user = actor(sandbox, undefined).library;
  for (let count = 0; count < 16; count++) await user.send({ to: "coordinator", text: unit.repeat(250_000) });
  const options = { env: lead.env, cwd: sandbox.root, maxBuffer: 2 ** 27 };
  const { stdout } = await promisify(execFile)(process.execPath, ["--max-old-space-size=80", CLI, "history"], options);
  expect(stdout.split(printed.repeat(250_000))).toHaveLength(17);
});

test("a character is never cut in two, wherever it falls in a long text", () => {
  const text = `a${"😀".repeat(40_000)}`;
  expect(printable(text) === text).toBe(true);
});

test("a quotation marks every line, and keeps what ends one", () => {
  expect(printable(quote("-a\r\n+a\n\n b\n\n"))).toBe("  | -a\\x0d\n  | +a\n  |\n  |  b");
  expect(quote("")).toBe("  |");
});

test("a screen keeps one blank line of each run", () => {
  expect(compactScreen("\n \n top  \n\n  \n\nmiddle\n\nend\n\n")).toBe(" top\n\nmiddle\n\nend");
});
