// JSON-RPC as core speaks it: one message a line.
import * as z from "zod/mini";
import { IntercomError } from "../base/errors.ts";
import { assertDocumentDepth, isObject, parseExact, stringifyExact } from "./exact-json.ts";
import { protocolFault, quoted, type Refusal } from "./failures.ts";

export interface Notification {
  readonly type: "notification";
  readonly method: string;
  readonly params: unknown;
}

export type Reply =
  | { readonly type: "result"; readonly id: unknown; readonly result: unknown }
  | { readonly type: "error"; readonly id: unknown; readonly refusal: Refusal };

/** `JSON.stringify` escapes a surrogate only when it stands alone. */
const LONE_SURROGATE = /(?<!\\)(?:\\\\)*\\ud[89a-f]/;

const errorSchema = z.object({
  message: z.string(),
  data: z.nullish(z.object({ kind: z.optional(z.string()), hint: z.nullish(z.string()) })),
});

export function encodeRequest(id: number, method: string, params: object): string {
  const request = { jsonrpc: "2.0", id, method, params };
  const carriesDocument = method === "doc.set" && "value" in params;
  if (carriesDocument) assertDocumentDepth(params.value);
  const text = carriesDocument ? stringifyExact(request) : JSON.stringify(request);
  if (text.includes("\\ud") && LONE_SURROGATE.test(text)) {
    throw new IntercomError("invalid_input", `The text for ${method} holds half of a Unicode surrogate pair.`, {
      hint: "Use well-formed text. Cutting a string in the middle of an emoji is the usual cause.",
    });
  }
  return `${text}\n`;
}

/** `exact` is for a line that may carry a document. */
export function decodeMessage(line: string, exact: boolean): Reply | Notification {
  const message = parseLine(line, exact);
  if (isObject(message)) {
    const { id, method, params, result, error } = message;
    if (id === undefined && typeof method === "string") return { type: "notification", method, params };
    if (result !== undefined && error === undefined) return { type: "result", id, result };
    if (error !== undefined && result === undefined) {
      const { message: text, data } = decodeAs(errorSchema, error, "an error");
      return { type: "error", id, refusal: { kind: data?.kind, message: text, hint: data?.hint ?? undefined } };
    }
  }
  throw protocolFault("a line that is neither a reply nor an event");
}

/** Checks a value from core. `what` completes the sentence "herdr-core sent …". */
export function decodeAs<T>(schema: z.ZodMiniType<T>, value: unknown, what: string): T {
  const { success, data, error } = schema.safeParse(value);
  if (success) return data;
  const field = error.issues[0]?.path.join(".");
  throw protocolFault(field ? `${what} with a bad or missing ${quoted(field)}` : `${what} of the wrong shape`, error);
}

function parseLine(line: string, exact: boolean): unknown {
  try {
    return exact ? parseExact(line) : JSON.parse(line);
  } catch (cause) {
    throw protocolFault("a line that is not JSON", cause);
  }
}
