import { messageOf } from "../../base/errors.ts";
import type { ConversationReader, ConversationRef, ModelInput } from "../conversation.ts";
import { isStored, query } from "./database.ts";
import { opencodeUsage } from "./usage.ts";

const LAST_MESSAGE = "SELECT max(time_created) AS atMs FROM message WHERE session_id = :id";

/** A tool's result is added to the reply that called it, so the search begins at the last reply before that time. */
const INPUTS = `SELECT part.time_updated AS atMs, part.data ->> 'type' = 'tool' AS isResult,
    coalesce(part.data ->> '$.state.output', part.data ->> 'text', '') AS text
  FROM message JOIN part ON message_id = message.id
  WHERE message.session_id = :id AND message.time_created >= coalesce((
      SELECT time_created FROM message WHERE session_id = :id AND time_created <= :since AND data ->> 'role' = 'assistant'
      ORDER BY time_created DESC LIMIT 1), :since)
    AND iif(message.data ->> 'role' = 'user', part.data ->> 'type' = 'text', part.data ->> '$.state.status' = 'completed')`;

export const opencodeConversation: ConversationReader = {
  newId: () => null,
  verify(conversation) {
    try {
      return { kind: isStored(conversation) ? "ours" : "absent" };
    } catch (error) {
      return { kind: "other", why: `can't be read (${messageOf(error)})` };
    }
  },
  mark: ({ id, transcript }) => query<{ atMs: number | null }>(transcript, LAST_MESSAGE, { id })[0]?.atMs ?? 0,
  handoffSince: (conversation, cursor, receipt) => ({
    resultSaved: inputsSince(conversation, cursor).some(({ isResult, text }) => isResult && text.includes(receipt)),
  }),
  runState: () => undefined,
  turnEnd: () => undefined,
  inputsSince,
  usage: opencodeUsage,
  unproven: [
    "OpenCode has no hook for a `!` command, so one typed during the commit is stopped only once it has begun.",
  ],
};

function inputsSince({ id, transcript }: ConversationRef, since: number): (ModelInput & { isResult: number })[] {
  return query(transcript, INPUTS, { id, since });
}
