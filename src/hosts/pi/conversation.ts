import { isObject } from "../../core-client/exact-json.ts";
import { transcriptReader } from "../common/transcript.ts";
import { piUsage } from "./usage.ts";

export const piConversation = transcriptReader({
  newId: () => crypto.randomUUID(),

  conversationOf: ([header]) => (header?.type === "session" && typeof header.id === "string" ? header.id : undefined),

  progressOf: (entries, receipt) => ({
    resultSaved: entries.some(
      ({ type, message }) =>
        type === "message" &&
        isObject(message) &&
        message.role === "toolResult" &&
        message.isError !== true &&
        JSON.stringify(message.content ?? "").includes(receipt),
    ),
  }),

  usage: piUsage,
  unproven: [],
});
