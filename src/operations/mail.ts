import * as z from "zod/mini";
import { REPORT_STATUSES } from "../ledger/workers.ts";
import { ask as askQuestion } from "../mail/ask.ts";
import { readHistory, readInbox } from "../mail/inbox.ts";
import { replyTo, sendMail, withdraw as withdrawMessage } from "../mail/send.ts";
import { waitForNews } from "../status/wait.ts";
import { saveHandoff } from "../worker/handoff.ts";
import { saveReport } from "../worker/report.ts";
import { count, defineOperation, flag, list, optionalText, seconds } from "./operation.ts";
import { renderHistory, renderMail, renderReceipt, withRemaining } from "./render/mail.ts";
import { callingWorker } from "./run.ts";

export const send = defineOperation({
  name: "send",
  access: "anyone",
  effect: "mail",
  input: z.strictObject({
    to: z.union([z.string(), z.readonly(z.array(z.string()).check(z.minLength(1)))]),
    text: z.string(),
    key: optionalText,
  }),
  audit: ({ to }) => ({ subject: [to].flat().join(", ") }),
  run: async (context, { to, text, key }) => ({
    messages: sendMail(context, { to: typeof to === "string" ? [to] : to, text, key }),
  }),
  render: ({ messages }) => messages.map(renderReceipt).join("\n"),
});

export const ask = defineOperation({
  name: "ask",
  access: "anyone",
  effect: "mail",
  input: z.strictObject({ to: z.string(), text: z.string(), timeout: seconds }),
  audit: ({ to }) => ({ subject: to }),
  run: askQuestion,
  render: ({ answer }) => answer.text,
});

export const reply = defineOperation({
  name: "reply",
  access: "anyone",
  effect: "mail",
  input: z.strictObject({ id: z.string(), text: z.string() }),
  audit: ({ id }) => ({ subject: id }),
  run: async (context, { id, text }) => replyTo(context, id, text),
  render: renderReceipt,
});

export const withdraw = defineOperation({
  name: "withdraw",
  access: "anyone",
  effect: "acts",
  input: z.strictObject({ id: z.string() }),
  audit: ({ id }) => ({ subject: id }),
  run: async (context, { id }) => withdrawMessage(context, id),
  render: ({ id, to }) => `Withdrew ${id}: ${to} won't see it.`,
});

export const inbox = defineOperation({
  name: "inbox",
  access: "anyone",
  effect: "mail",
  input: z.strictObject({ wait: flag, timeout: seconds, maxBytes: count }),
  run: readInbox,
  render: ({ messages, remaining }) => withRemaining(messages.map(renderMail).join("\n") || "No mail.", remaining),
});

export const history = defineOperation({
  name: "history",
  access: "anyone",
  effect: "reads",
  input: z.strictObject({ with: optionalText, limit: count }),
  run: async (context, input) => ({ messages: readHistory(context, input) }),
  render: ({ messages }) => renderHistory(messages),
});

export const wait = defineOperation({
  name: "wait",
  access: "anyone",
  effect: "mail",
  input: z.strictObject({ names: list, all: flag, timeout: seconds, maxBytes: count }),
  run: waitForNews,
  render: ({ messages, reason, remaining }) =>
    withRemaining(messages.map(renderMail).join("\n"), remaining) ||
    (reason === "arriving" ? "There is news. It follows as mail." : "Nothing to wait for: no such worker is running."),
});

export const report = defineOperation({
  name: "report",
  access: "worker",
  effect: "mail",
  input: z.strictObject({ status: z.enum(REPORT_STATUSES), summary: optionalText }),
  audit: ({ status }) => ({ detail: status }),
  run: async (context, { status, summary = "" }) => ({
    status,
    message: saveReport(context, callingWorker(context), status, summary),
  }),
  render: ({ status, message }) =>
    message ? `Reported ${status}: ${message} is queued for the coordinator.` : `Reported ${status}.`,
});

export const handoff = defineOperation({
  name: "handoff",
  access: "worker",
  effect: "acts",
  input: z.strictObject({ summary: z.string() }),
  audit: () => ({}),
  run: async (context, { summary }) => ({ id: (await saveHandoff(context, callingWorker(context), summary)).id }),
  // A close looks for this id in the agent's transcript.
  render: ({ id }) => `Handoff ${id} is saved. It stands until your next input, so stop here.`,
});
