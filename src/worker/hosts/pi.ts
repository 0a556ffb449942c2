import { randomUUID } from "node:crypto";
import { packagePath } from "../../base/package.ts";
import { isObject } from "../../core-client/exact-json.ts";
import type { Host } from "./host.ts";

export const pi: Host = {
  newConversation: () => randomUUID(),

  launch: ({ name, model, conversation, resumeFrom, args }) => ({
    args: [
      ...["-e", packagePath("dist", "pi.js")],
      ...(resumeFrom ? ["--session", resumeFrom] : conversation ? ["--session-id", conversation] : []),
      ...(resumeFrom ? [] : ["--name", name]),
      ...(model ? ["--model", model] : []),
      ...args,
    ],
    env: { PI_PROGRAM_STATUS: "1" },
  }),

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

  unproven: [],
};
