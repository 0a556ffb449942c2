// What users rely on, compared with the files in snapshot/. After a deliberate addition, run `npm run api:update`
// and commit the difference. A line that changes or disappears breaks someone's script.
import { expect, test } from "vitest";
import { declarationsOf } from "../../scripts/public-types.ts";
import { ERROR_KINDS, IntercomError } from "../../src/base/errors.ts";
import { packagePath } from "../../src/base/package.ts";
import { listingOf, toolsOf } from "../../src/tools/catalog.ts";
import { commandsIn, parserFor, wordsOf } from "../cli/parser.ts";

const matchesSnapshot = (name, text) => expect(`${text.trimEnd()}\n`).toMatchFileSnapshot(`snapshot/${name}.txt`);

test.each([
  ["library", "index.ts"],
  ["testing", "sandbox/index.ts"],
])("the %s types are those of the snapshot", async (name, entry) => {
  const options = { tsconfig: packagePath("tsconfig.json"), comments: false };
  await matchesSnapshot(name, declarationsOf(packagePath("src", entry), options));
});

test("the commands, their arguments and their flags are those of the snapshot", async () => {
  const describeArgument = (argument) => {
    const name = `${argument.name()}${argument.variadic ? "..." : ""}`;
    return argument.required ? `<${name}>` : `[${name}]`;
  };
  const commands = commandsIn(parserFor().program).map((command) =>
    [
      [wordsOf(command), ...command.registeredArguments.map(describeArgument)].join(" "),
      ...command.options.map(({ flags }) => `  ${flags}`).sort(),
    ].join("\n"),
  );
  await matchesSnapshot("commands", commands.sort().join("\n"));
});

test("the error codes, their kinds and their exit codes are those of the snapshot", async () => {
  const errors = Object.keys(ERROR_KINDS).map((code) => new IntercomError(code, "", { hint: "" }));
  const rows = errors.map(({ code, kind, exitCode }) => `${exitCode} ${kind} ${code}`);
  await matchesSnapshot("errors", rows.sort().join("\n"));
});

test("the tools, their roles and their schemas are those of the snapshot", async () => {
  const tools = [...new Set([...toolsOf("coordinator"), ...toolsOf("worker")])];
  const listings = tools.map((tool) => ({ ...listingOf(tool), roles: tool.roles }));
  await matchesSnapshot("tools", JSON.stringify(listings, null, 2));
});
