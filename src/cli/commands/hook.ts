import type { Command } from "commander";
import { IntercomError } from "../../base/errors.ts";

/** Only for the help: `hook-main.ts` runs a hook without loading the rest of the command line. */
export function addHookCommand(program: Command): void {
  program
    .command("hook [agent]")
    .description("answer an agent's hook, whose event is on standard input")
    .option("--wait", "wait for the agent's next mail")
    .action(() => {
      throw new IntercomError("usage", "`hook` takes no global options.", { hint: "Put `hook` first." });
    });
}
