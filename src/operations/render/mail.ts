import { commandLine, step } from "../../base/next-step.ts";
import type { Receipt } from "../../mail/send.ts";
import type { Mail } from "../../mail/view.ts";
import { ago, joined, lines, quote } from "./text.ts";

export function renderMail(mail: Mail): string {
  const heading = `${mail.id} ${kindOf(mail)} from ${mail.from}, ${ago(mail.ageMs)}`;
  return lines(
    heading,
    mail.text && quote(mail.text),
    mail.kind === "question" && `  Answer with: ${commandLine(step("reply", { id: mail.id }, "text"))}`,
  );
}

/** A batch of mail, and how much didn't fit in it. */
export function withRemaining(batch: string, remaining: number): string {
  return lines(batch, remaining && `${remaining} more waiting.`);
}

export function renderHistory(messages: readonly Mail[]): string {
  const entries = messages.map((mail) =>
    lines(
      `${mail.id} ${kindOf(mail)} from ${mail.from} to ${mail.to}, ${ago(mail.ageMs)}: ${mail.state}`,
      mail.text && quote(mail.text),
    ),
  );
  return entries.join("\n") || "No messages.";
}

export function renderReceipt({ id, to, state, duplicate }: Receipt): string {
  return duplicate ? `${id} to ${to} was sent before under this key, and is ${state}.` : `${id} is queued for ${to}.`;
}

function kindOf({ kind, status, replyTo }: Mail): string {
  return joined(" ", kind.replace("_", " "), status && `(${status})`, replyTo && `to ${replyTo}`);
}
