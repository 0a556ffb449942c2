import { execFileSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import * as z from "zod/mini";
import { commandLine, step } from "../../src/base/next-step.ts";
import { schemaOf } from "../../src/operations/fields.ts";
import { OPERATIONS } from "../../src/operations/table.ts";
import { DEAF, testTeam } from "../support/team.ts";
import { commandsIn, parserFor } from "./parser.ts";

const TEAM = { root: "/my team", socket: "/run/it's.sock" };
const WITH_COMMAND = Object.values(OPERATIONS).filter(({ command }) => command);

/** The arguments that a real shell gives to the program. */
function argumentsOf(line) {
  const output = execFileSync("sh", ["-c", `intercom() { printf '%s\\0' "$@"; }; ${line}`], { encoding: "utf8" });
  return output.split("\0").slice(0, -1);
}

/** A value for every field that the operation's command takes. */
function sampleInput({ input, command }, text) {
  const { properties } = z.toJSONSchema(schemaOf(input));
  const samples = { boolean: true, number: 1.5, integer: 3, array: [text, "second"] };
  const fields = Object.entries(properties).filter(([field]) => command.fields[field] !== null);
  return Object.fromEntries(fields.map(([field, schema]) => [field, schema.enum?.[0] ?? samples[schema.type] ?? text]));
}

test.each(WITH_COMMAND.map((operation) => [operation.name, operation]))(
  "a step of `%s`, typed into a shell, gives the operation the step's input and team",
  async (name, operation) => {
    for (const text of ["api", "it's $HOME; `id` *", "--all"]) {
      const input = sampleInput(operation, text);
      const args = argumentsOf(commandLine(step(name, input), TEAM));
      const { cli, program } = parserFor(args);
      const run = vi.spyOn(cli, "run").mockResolvedValue();
      await program.parseAsync(args, { from: "user" });
      expect(run.mock.calls).toEqual([[operation, input]]);
      expect(cli.options).toEqual(TEAM);
    }
  },
);

test.each([
  [step("recover"), "recover", TEAM],
  [step("doctor"), "doctor", TEAM],
  [step("monitor watch"), "watch", TEAM],
  [step("demo"), "demo", {}],
  [step("setup", { target: "codex" }), "setup", {}],
])("the parser accepts `%s`, which has the team's options only if it uses a team", async (next, reached, team) => {
  const args = argumentsOf(commandLine(next, TEAM));
  const { cli, program } = parserFor(args);
  const ran = [];
  for (const command of commandsIn(program)) command.action(() => void ran.push(command.name()));
  await program.parseAsync(args, { from: "user" });
  expect([ran, cli.options]).toEqual([[reached], team]);
});

test("a value that the reader must fill in is shown by name", () => {
  expect(commandLine(step("reply", { id: "m7" }, "text"))).toBe("intercom reply m7 <text>");
  expect(commandLine(step("worker start", {}, "name", "task"))).toBe("intercom worker start <name> --task <text>");
});

test("an error's hint has the command with the --root that was given, and `next` has the step as data", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: DEAF });
  await lead.library.closeWorkers({ names: ["api"], noHandoff: true });
  const { id } = await lead.library.showWorker({ name: "api" });
  const { error } = await lead.cli("worker", "purge", "api", "--root", sandbox.root);
  expect(error.hint).toContain(`\`intercom --root ${sandbox.root} worker purge ${id} --yes\``);
  expect(error.next).toEqual([{ operation: "worker purge", input: { name: id, yes: true } }]);
});
