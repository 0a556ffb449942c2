import { Argument, type Command } from "commander";
import { IntercomError } from "../../base/errors.ts";
import { field } from "../../base/loose.ts";
import { ANSWERS, type Answer } from "../../hosts/permission.ts";
import { workerAnswer } from "../../operations/answer.ts";
import type { Cli } from "../cli.ts";
import { confirming, hasTerminal } from "../confirm.ts";

export function addAnswerCommand(worker: Command, cli: Cli): void {
  worker
    .command("answer")
    .description("show the permission that a worker asks for, and allow or deny it once")
    .argument("<name>")
    .addArgument(new Argument("<answer>").choices(ANSWERS))
    .action(async (name: string, answer: Answer) => {
      if (!hasTerminal(cli)) throw noTerminal();
      await confirming(
        cli,
        { question: answer === "allow" ? "Allow it, this once?" : "Deny it?", otherWay: "Nothing was answered." },
        () => cli.run(workerAnswer, { name, answer }),
        ({ details }) => cli.run(workerAnswer, { name, answer, request: String(field(details?.request, "id")) }),
      );
    });
}

function noTerminal(): IntercomError {
  const message = "Only a person at a terminal can answer a permission dialog, and there is no terminal here.";
  return new IntercomError("not_allowed", message, {
    hint: "A person can give this command with nothing piped in, or answer in the monitor or the worker's tab.",
  });
}
