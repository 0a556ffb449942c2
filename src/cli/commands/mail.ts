import type { Command } from "commander";
import { LIMITS } from "../../base/limits.ts";
import { REPORT_STATUSES, type ReportStatus } from "../../ledger/workers.ts";
import { ask, handoff, history, inbox, reply, report, send, wait, withdraw } from "../../operations/mail.ts";
import { parseNumber, takingText } from "../arguments.ts";
import type { Cli } from "../cli.ts";

export function addMailCommands(program: Command, cli: Cli): void {
  takingText(program.command("send <to> <text>"), cli)
    .summary("queue a message")
    .description(
      "Queue a message for a worker, `coordinator`, `all`, or several joined by commas. - reads standard input.",
    )
    .option("--key <key>", "makes it safe to repeat: under one key it is stored once")
    .action(async (to: string, text: string, options: object) =>
      cli.run(send, { ...options, to, text: await cli.text("message", text) }),
    );

  takingText(program.command("ask <to> <text>"), cli)
    .description("send a question and wait for its answer")
    .option("--timeout <seconds>", "how long to wait (default: 600)", parseNumber)
    .action(async (to: string, text: string, options: object) =>
      cli.run(ask, { ...options, to, text: await cli.text("question", text) }),
    );

  takingText(program.command("reply <id> <text>"), cli)
    .description("answer a message")
    .action(async (id: string, text: string) => cli.run(reply, { id, text: await cli.text("reply", text) }));

  program
    .command("inbox")
    .description("take your queued mail")
    .option("--wait", "wait until there is some")
    .option("--timeout <seconds>", "wait, for at most this long", parseNumber)
    .action((options: object) => cli.run(inbox, options));

  program
    .command("wait [name...]")
    .description("wait for news of workers, and take it")
    .option("--all", "news of each of them, not of any")
    .option("--timeout <seconds>", "how long to wait (default: for ever)", parseNumber)
    .action((names: string[], options: object) => cli.run(wait, { ...options, names }));

  program
    .command("history [name-or-id]")
    .description("recent messages, each with its state and age")
    .option("--limit <count>", "how many (default: 20)", parseNumber)
    .action((other: string | undefined, options: object) => cli.run(history, { ...options, with: other }));

  program
    .command("withdraw <id>")
    .description("take back a message that is still queued")
    .action((id: string) => cli.run(withdraw, { id }));

  takingText(program.command("report <status> [summary]"), cli)
    .summary("as a worker, say how the work stands")
    .description(`As a worker, say how the work stands: ${REPORT_STATUSES.join(", ")}.`)
    .action(async (status: ReportStatus, summary = "") =>
      cli.run(report, { status, summary: await cli.text("report", summary) }),
    );

  takingText(program.command("handoff <summary>"), cli)
    .description("as a worker, save what your successor must know")
    .action(async (summary: string) =>
      cli.run(handoff, { summary: await cli.text("handoff", summary, LIMITS.handoffBytes) }),
    );
}
