import * as z from "zod/mini";
import { hasCode, IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { REPORT_STATUSES } from "../ledger/workers.ts";
import * as operations from "../operations/mail.ts";
import { list, optionalText } from "../operations/operation.ts";
import { withRemaining } from "../operations/render/mail.ts";
import { OUTPUT_CHARACTERS, showMail } from "./output.ts";
import { type Call, defineTool, described, offset, runAndRender } from "./tool.ts";

const WAIT_SECONDS = 600;
const timeout = described(
  z.optional(z.number().check(z.minimum(0), z.maximum(LIMITS.toolWaitSeconds))),
  `Seconds: ${WAIT_SECONDS} by default, ${LIMITS.toolWaitSeconds} at most`,
);

export const send = defineTool({
  name: "intercom_send",
  description: "Queue a message. It is stored at once, and reaches its recipient between turns.",
  roles: ["coordinator", "worker"],
  effect: "adds",
  input: z.strictObject({
    to: described(z.string(), "A worker's name, names joined by commas, `all` or `coordinator`"),
    text: z.string(),
  }),
  run: (call, input) => runAndRender(call, operations.send, input),
});

export const ask = defineTool({
  name: "intercom_ask",
  description: "Ask a question and wait for its answer. A late answer arrives as mail.",
  roles: ["coordinator", "worker"],
  effect: "adds",
  pages: true,
  input: z.strictObject({ to: described(z.string(), "A worker's name or `coordinator`"), text: z.string(), timeout }),
  run: async (call, input) => call.show([(await call.run(operations.ask, { timeout: WAIT_SECONDS, ...input })).answer]),
});

export const reply = defineTool({
  name: "intercom_reply",
  description: "Answer a question. Its asker is waiting.",
  roles: ["coordinator", "worker"],
  effect: "adds",
  input: z.strictObject({ id: described(z.string(), "The question's id, such as m12"), text: z.string() }),
  run: (call, input) => runAndRender(call, operations.reply, input),
});

export const inbox = defineTool({
  name: "intercom_inbox",
  description: "Take queued mail or, with an id, read one message again. Mail also arrives unasked, so don't poll.",
  roles: ["coordinator", "worker"],
  effect: "adds",
  pages: true,
  input: z.strictObject({ id: optionalText, offset }),
  run: async (call, { id, offset }) => {
    if (id !== undefined) return readAgain(call, id, offset);
    const { messages, remaining } = await call.run(operations.inbox, { maxBytes: OUTPUT_CHARACTERS });
    return withRemaining(call.show(messages) || "No mail.", remaining);
  },
});

export const wait = defineTool({
  name: "intercom_wait",
  description: "Wait for news of workers: a report, a question, or one that is blocked, dead or closed.",
  roles: ["coordinator"],
  effect: "adds",
  pages: true,
  input: z.strictObject({
    names: described(list, "Every open worker by default"),
    all: described(z.optional(z.boolean()), "Wait for news of each, not of any"),
    timeout,
  }),
  run: async (call, input) => {
    const request = { timeout: WAIT_SECONDS, ...input, maxBytes: OUTPUT_CHARACTERS };
    try {
      let news = await call.run(operations.wait, request);
      if (news.reason === "ended") {
        await call.closings.posted();
        news = await call.run(operations.wait, request);
      }
      return withRemaining(call.show(news.messages), news.remaining) || operations.wait.render(news);
    } catch (error) {
      if (hasCode(error, "timeout")) return `${error.message} Silence is no sign of trouble.`;
      throw error;
    }
  },
});

export const reportWork = defineTool({
  name: "intercom_report_work",
  description: "Tell the coordinator where your task stands. Every status but `working` wakes it.",
  roles: ["worker"],
  effect: "adds",
  input: z.strictObject({
    status: z.enum(REPORT_STATUSES),
    summary: described(optionalText, "The result, or what you need"),
  }),
  run: (call, input) => runAndRender(call, operations.report, input),
});

export const reportHandoff = defineTool({
  name: "intercom_report_handoff",
  description: "Save your handoff when you are asked for it. Make it your last call.",
  roles: ["worker"],
  effect: "adds",
  input: z.strictObject({
    summary: described(z.string(), "What is done, what is left, the files changed, and what a successor must know"),
  }),
  run: (call, input) => runAndRender(call, operations.handoff, input),
});

async function readAgain(call: Call, id: string, from = 0): Promise<string> {
  const mail = (await call.run(operations.history, { with: id })).messages.find((message) => message.id === id);
  if (mail) return `${mail.id} to ${mail.to} is ${mail.state}.\n${showMail([mail], OUTPUT_CHARACTERS, from)}`;
  throw new IntercomError("not_found", "You have no message with that id.", { hint: "Ids look like m12." });
}
