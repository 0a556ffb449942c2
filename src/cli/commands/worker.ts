import type { Command } from "commander";
import { IntercomError } from "../../base/errors.ts";
import { workerPurge } from "../../operations/purge.ts";
import {
  workerClose,
  workerForget,
  workerInterrupt,
  workerRead,
  workerResume,
  workerShow,
  workerStart,
} from "../../operations/worker.ts";
import { collect, parseNumber } from "../arguments.ts";
import type { Cli } from "../cli.ts";
import { confirming } from "../confirm.ts";

export function addWorkerCommands(program: Command, cli: Cli): void {
  const worker = program.command("worker").description("start, inspect, close and resume workers");

  worker
    .command("start <name> [argv...]")
    .usage("<name> [options] [-- ARGV...]")
    .summary("start a worker in a tab of its name")
    .description("Start a worker in a tab of its name. ARGV is the program to run or, with --agent, extra arguments.")
    .option("--agent <agent>", "pi, claude or codex")
    .option("--role <role>", "a role from the configuration")
    .option("--model <model>", "the agent's model")
    .option("--task <text>", "its first task, or - for standard input")
    .option("--cwd <folder>", "its working folder (default: the team's root)")
    .option("--worktree", "give it a git worktree and branch of its own")
    .option("--base <commit>", "where the worktree starts from (default: HEAD)")
    .action(async (name: string, argv: string[], { task, ...options }: { task?: string }) => {
      if (argv.length > cli.literalArgs.length) {
        throw new IntercomError("usage", `Unexpected argument '${argv[0]}'.`, {
          hint: "Give a task with --task, and put -- before a program or its arguments.",
        });
      }
      await cli.run(workerStart, { ...options, name, argv, task: task && (await cli.text("task", task)) });
    });

  worker
    .command("close [name...]")
    .description("close workers once their handoffs are saved")
    .option("--all", "every open worker")
    .option("--timeout <seconds>", "how long to wait for the handoff (default: 120)", parseNumber)
    .option("--no-handoff", "for a hung worker: save its last screen instead")
    .option("--ignore <what>", "waive one named machine or terminal in the descendant check", collect)
    .action((names: string[], { handoff, ...options }: { handoff: boolean }) =>
      cli.run(workerClose, { ...options, names, noHandoff: !handoff }),
    );

  worker
    .command("resume [name...]")
    .description("reopen workers in their own conversations")
    .option("--all", "every worker that a reboot has ended")
    .option("--yes", "confirm that an imported worker's old session has ended")
    .action((names: string[], options: object) =>
      confirming(
        cli,
        "Has it ended?",
        () => cli.run(workerResume, { ...options, names }),
        () => cli.run(workerResume, { ...options, names, yes: true }),
      ),
    );

  worker
    .command("show <name>")
    .description("one worker's task, report, handoff and recent mail")
    .action((name: string) => cli.run(workerShow, { name }));

  worker
    .command("read <name>")
    .description("print a worker's screen")
    .option("--lines <count>", "lines of history to add; core scrolls a full-screen agent for them", parseNumber)
    .action((name: string, options: object) => cli.run(workerRead, { ...options, name }));

  worker
    .command("interrupt <name>")
    .description("press the worker's interrupt key")
    .action((name: string) => cli.run(workerInterrupt, { name }));

  worker
    .command("forget <name>")
    .description("take a closed worker off the team, and remove its worktree if that loses nothing")
    .action((name: string) => cli.run(workerForget, { name }));

  worker
    .command("purge <name>")
    .description("delete a closed worker's conversation, mail and handoffs")
    .option("--dry-run", "only list what would be deleted")
    .option("--yes", "don't ask")
    .action((name: string, options: object) =>
      confirming(
        cli,
        "Delete these for good?",
        () => cli.run(workerPurge, { ...options, name }),
        ({ details }) => cli.run(workerPurge, { name: String(details?.id), yes: true }),
      ),
    );
}
