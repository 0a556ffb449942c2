import * as z from "zod/mini";
import { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { OUTPUT_CHARACTERS } from "../delivery/show.ts";
import { REPORT_STATUSES } from "../ledger/workers.ts";
import { ask as askQuestion } from "../mail/ask.ts";
import { readHistory, readInbox } from "../mail/inbox.ts";
import { replyTo, sendMail, withdraw as withdrawMessage } from "../mail/send.ts";
import { pushed } from "../remote/around.ts";
import { reportToBoard } from "../tasks/reports.ts";
import { saveHandoff } from "../worker/handoff.ts";
import { saveReport } from "../worker/report.ts";
import { count, onOff, optionalText, seconds, text } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { historyBlocks, mailBlocks, renderedByBlocks, renderReceipt, withRemaining } from "./render/mail.ts";
import { lines } from "./render/text.ts";
import { callingWorker, ONE_LOOK_MS } from "./run.ts";
import { customTool, described, offsetField, TOOL_WAIT_SECONDS, type ToolCall, waitField } from "./tool.ts";

export const send: Operation<"send"> = {
  name: "send",
  access: "anyone",
  effect: "mail",
  input: { to: z.union([text, z.readonly(z.array(text).check(z.minLength(1)))]), text, key: optionalText },
  audit: ({ to }) => ({ subject: [to].flat().join(", ") }),
  run: async (context, { to, text, key }) => ({
    messages: [...(await pushed(context, sendMail(context, { to: typeof to === "string" ? [to] : to, text, key })))],
  }),
  render: ({ messages }) => messages.map(renderReceipt).join("\n"),
  command: {
    summary: "queue a message",
    description:
      "Queue a message for a worker, `coordinator`, `all`, or several joined by commas. Give - as the text to read standard input.",
    fields: {
      to: "<to>",
      text: "<text>",
      key: { value: "key", help: "make it safe to repeat: a message is stored only once under one key" },
    },
    stdin: { field: "text", what: "message" },
  },
  tool: {
    name: "intercom_send",
    description: "Queue a message. It arrives between turns.",
    fields: {
      to: () => described(text, "Workers' names joined by commas, `all` or `coordinator`"),
      text: true,
    },
  },
};

export const ask: Operation<"ask"> = {
  name: "ask",
  access: "anyone",
  effect: "mail",
  input: { to: text, text, timeout: seconds },
  audit: ({ to }) => ({ subject: to }),
  // An ask on another machine may have ended since the last pull, and would still count as a deadlock.
  machinesMs: ({ ledger, team }) =>
    ledger.machines.any(team.id) && ledger.messages.awaitedQuestions(team.id).some(({ origin }) => origin)
      ? ONE_LOOK_MS
      : 0,
  run: askQuestion,
  render: ({ answer }) => answer.text,
  command: {
    description: "send a question and wait for its answer",
    fields: { to: "<to>", text: "<text>", timeout: { value: "seconds", help: "how long to wait (default: 600)" } },
    stdin: { field: "text", what: "question" },
  },
  tool: {
    name: "intercom_ask",
    description: "Ask a question and wait for its answer. A late answer arrives as mail.",
    pages: true,
    fields: { to: "A worker's name or `coordinator`", text: true, timeout: waitField },
    run: async (call, input) => call.show([(await call.run(ask, { timeout: TOOL_WAIT_SECONDS, ...input })).answer]),
  },
};

export const reply: Operation<"reply"> = {
  name: "reply",
  access: "anyone",
  effect: "mail",
  input: { id: text, text },
  audit: ({ id }) => ({ subject: id }),
  run: async (context, { id, text }) => {
    const stored = replyTo(context, id, text);
    const [receipt = stored] = await pushed(context, [stored]);
    return receipt;
  },
  render: renderReceipt,
  command: {
    description: "answer a message",
    fields: { id: "<id>", text: "<text>" },
    stdin: { field: "text", what: "reply" },
  },
  tool: {
    name: "intercom_reply",
    description: "Answer a question. Its sender is waiting.",
    fields: { id: "The question's id, such as m12", text: true },
  },
};

export const inbox: Operation<"inbox"> = {
  name: "inbox",
  access: "anyone",
  effect: "mail",
  machinesMs: ONE_LOOK_MS,
  input: { wait: onOff, timeout: seconds, maxBytes: count },
  run: async (context, input) =>
    context.caller.workerId === null
      ? (await import("../status/inbox.ts")).readInboxWithNews(context, input)
      : readInbox(context, input),
  ...renderedByBlocks(({ messages, remaining, warnings = [] }) =>
    mailBlocks(
      messages,
      lines(
        withRemaining(messages.length > 0 ? "" : "No mail.", remaining),
        ...warnings.map((each) => `Warning: ${each}`),
      ),
    ),
  ),
  command: {
    description: "take your queued mail",
    fields: {
      wait: { help: "wait until there is mail" },
      timeout: { value: "seconds", help: "wait, for at most this long" },
      maxBytes: null,
    },
  },
  tool: customTool({
    name: "intercom_inbox",
    description: "Take queued mail, or reread a message by id. Mail also arrives by itself: don't poll.",
    pages: true,
    ownFields: () => ({ id: optionalText, offset: offsetField() }),
    run: async (call, { id, offset }) => {
      if (id !== undefined) return readAgain(call, id, offset);
      const { messages, remaining, warnings = [] } = await call.run(inbox, { maxBytes: OUTPUT_CHARACTERS });
      return lines(withRemaining(call.show(messages) || "No mail.", remaining), ...warnings);
    },
  }),
};

async function readAgain(call: ToolCall, id: string, offset = 0): Promise<string> {
  const mail = (await call.run(history, { with: id })).messages.find((message) => message.id === id);
  if (mail) return `${mail.id} to ${mail.to} is ${mail.state}.\n${call.showPage(mail, offset)}`;
  throw new IntercomError("not_found", "You have no message with that id.", { hint: "Ids look like m12." });
}

export const history: Operation<"history"> = {
  name: "history",
  access: "anyone",
  effect: "reads",
  readsLedgerOnly: true,
  machinesMs: ONE_LOOK_MS,
  input: { with: optionalText, limit: count },
  run: async (context, input) => ({ messages: readHistory(context, input) }),
  ...renderedByBlocks(({ messages }) => historyBlocks(messages)),
  command: {
    description: "list recent messages, each with its state and age",
    fields: { with: "[name-or-id]", limit: { value: "count", help: "how many (default: 20)" } },
  },
};

export const withdraw: Operation<"withdraw"> = {
  name: "withdraw",
  access: "anyone",
  effect: "acts",
  input: { id: text },
  audit: ({ id }) => ({ subject: id }),
  run: async (context, { id }) => {
    const there =
      context.ledger.machines.any(context.team.id) &&
      (await (await import("../remote/inspect.ts")).withdrawRemote(context, id));
    return there || withdrawMessage(context, id);
  },
  render: ({ id, to }) => `Withdrew ${id}: ${to} won't see it.`,
  command: { description: "take back a message that is still queued", fields: { id: "<id>" } },
};

export const report: Operation<"report"> = {
  name: "report",
  access: "worker",
  effect: "mail",
  input: { status: z.enum(REPORT_STATUSES), summary: optionalText },
  audit: ({ status }) => ({ detail: status }),
  run: async (context, { status, summary = "" }) => {
    const worker = callingWorker(context);
    const task = reportToBoard(context, worker, status, summary)?.name;
    return task ? { status, message: null, task } : { status, message: saveReport(context, worker, status, summary) };
  },
  render: ({ status, message, task }) => {
    if (task) return `Reported ${status} on the task ${task}. Stop here: anything more to do arrives as mail.`;
    return message ? `Reported ${status}: ${message} is queued for the coordinator.` : `Reported ${status}.`;
  },
  command: {
    summary: "as a worker, report the status of your task",
    description: `As a worker, report the status of your task: ${REPORT_STATUSES.join(", ")}.`,
    fields: { status: "<status>", summary: "[summary]" },
    stdin: { field: "summary", what: "report" },
  },
  tool: {
    name: "intercom_report_work",
    description:
      "Report the status of your task. Every status except `working` is acted on. Use the last two only when Intercom asks you for a verdict on a commit.",
    fields: { status: true, summary: "The result, or what you need" },
  },
};

export const handoff: Operation<"handoff"> = {
  name: "handoff",
  access: "worker",
  effect: "acts",
  input: { summary: text },
  audit: () => ({}),
  run: async (context, { summary }) => ({ id: (await saveHandoff(context, callingWorker(context), summary)).id }),
  // A close looks for this id in the agent's transcript.
  render: ({ id }) => `Handoff ${id} is saved. It stands until your next input, so stop here.`,
  command: {
    description: "as a worker, save what your successor must know",
    fields: { summary: "<summary>" },
    stdin: { field: "summary", what: "handoff", maxBytes: LIMITS.handoffBytes },
  },
  tool: {
    name: "intercom_report_handoff",
    description: "Save your handoff when you are asked for it. Make it your last call.",
    fields: { summary: "What is done, what is left, the files changed, and what a successor must know" },
  },
};
