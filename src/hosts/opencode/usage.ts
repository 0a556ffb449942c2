import { isDeepStrictEqual } from "node:util";
import { countOf, field } from "../../base/loose.ts";
import type { ConversationReader } from "../conversation.ts";
import { addCall, type ModelCall, UNKNOWN_USAGE } from "../usage.ts";
import { query } from "./database.ts";

/** A session's row has its own totals. Each subagent has a session below it. */
const TOTALS = `WITH RECURSIVE family(id) AS (VALUES (:id) UNION SELECT s.id FROM session AS s JOIN family ON parent_id = family.id)
  SELECT tokens_input + tokens_cache_read + tokens_cache_write AS input, tokens_cache_read AS cached,
    tokens_output + tokens_reasoning AS output, cost AS costUsd
  FROM session JOIN family USING (id)`;

const LAST_CALL = `SELECT data FROM message WHERE session_id = :id AND data ->> '$.tokens.output' > 0
  ORDER BY time_created DESC LIMIT 1`;

export const opencodeUsage: ConversationReader["usage"] = ({ id, transcript }, earlier) => {
  const sessions = query<ModelCall>(transcript, TOTALS, { id });
  // A conversation that has been deleted keeps its count.
  if (sessions.length === 0 && earlier) return earlier;
  const [last] = query<{ data: string }>(transcript, LAST_CALL, { id });
  const usage = {
    ...sessions.reduce(addCall, UNKNOWN_USAGE),
    contextTokens: last ? fillAfter(JSON.parse(last.data)) : null,
  };
  return earlier && isDeepStrictEqual(earlier.usage, usage) ? earlier : { usage, position: null };
};

/** The call that compacts a conversation has read all of it, which the context then no longer holds. */
function fillAfter(reply: unknown): number | null {
  if (field(reply, "summary") === true) return null;
  const tokens = field(reply, "tokens");
  const cache = field(tokens, "cache");
  const own = countOf(tokens, "input") + countOf(tokens, "output") + countOf(tokens, "reasoning");
  return own + countOf(cache, "read") + countOf(cache, "write");
}
