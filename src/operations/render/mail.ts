import { commandLine, step } from "../../base/next-step.ts";
import { describeAccount } from "../../git/account.ts";
import type { Receipt } from "../../mail/send.ts";
import type { Mail } from "../../mail/view.ts";
import { ago, joined, lines, quote } from "./text.ts";

/** The two ways to render a result that holds mail: whole, or one message at a time. */
export function renderedByBlocks<Result>(renderBlocks: (result: Result) => Iterable<string>): {
  render(result: Result): string;
  renderBlocks(result: Result): Iterable<string>;
} {
  return { render: (result) => [...renderBlocks(result)].filter(Boolean).join("\n"), renderBlocks };
}

/** Each message, and then `ending`. */
export function* mailBlocks(messages: readonly Mail[], ending: string): Generator<string> {
  for (const mail of messages) yield renderMail(mail);
  yield ending;
}

function renderMail(mail: Mail): string {
  const heading = `${mail.id} ${kindOf(mail)} from ${mail.from}, ${ago(mail.ageMs)}`;
  return lines(
    heading,
    mail.text && quote(mail.text),
    gitLine(mail),
    mail.kind === "question" && `  Answer with: ${commandLine(step("reply", { id: mail.id }, "text"))}`,
  );
}

/** A batch of mail, and how much didn't fit in it. */
export function withRemaining(batch: string, remaining: number): string {
  return lines(batch, remaining && `${remaining} more waiting.`);
}

export function* historyBlocks(messages: readonly Mail[]): Generator<string> {
  if (messages.length === 0) yield "No messages.";
  for (const mail of messages) {
    const heading = `${mail.id} ${kindOf(mail)} from ${mail.from} to ${mail.to}, ${ago(mail.ageMs)}: ${mail.state}`;
    yield lines(heading, mail.text && quote(mail.text), gitLine(mail));
  }
}

export function renderReceipt({ id, to, state, duplicate, waiting }: Receipt): string {
  const what = duplicate
    ? `${id} to ${to} was sent before under this key, and is ${state}.`
    : `${id} is queued for ${to}.`;
  return waiting
    ? `${what} It has not reached that machine: ${waiting} It goes with the next command or wait that does.`
    : what;
}

/** No sender can write this line, as every line of a message's text is marked. */
function gitLine({ git }: Mail): string | undefined {
  return git && `  git: ${describeAccount(git)}`;
}

function kindOf({ kind, status, replyTo }: Mail): string {
  return joined(" ", kind.replace("_", " "), status && `(${status})`, replyTo && `to ${replyTo}`);
}
