import { CoreError } from "./errors.ts";
import { decode, decodeExactly, encode, isObject } from "./json.ts";

export interface Request {
  /** Undefined for a call that wants no answer. */
  readonly id: unknown;
  readonly method: string;
  readonly params: Record<string, unknown>;
  /** The params to run the call with. The numbers in a document keep their exact text. */
  readonly exactParams: unknown;
}

export function readRequest(line: string): Request {
  const message = parseLine(line);
  if (!isObject(message) || typeof message.method !== "string") {
    throw new CoreError("invalid_request", "a request is an object with a method");
  }
  const { id, method } = message;
  const params = message.params ?? {};
  if (!isObject(params)) return { id, method, params: {}, exactParams: params };
  const exactParams = method === "doc.set" ? { ...params, value: exactValue(line) } : params;
  return { id, method, params, exactParams };
}

function parseLine(line: string): unknown {
  try {
    return decode(line);
  } catch (error) {
    throw new CoreError("parse_error", String(error));
  }
}

function exactValue(line: string): unknown {
  const message = decodeExactly(line);
  return isObject(message) && isObject(message.params) ? message.params.value : undefined;
}

export function resultLine(id: unknown, result: unknown): string {
  return `${encode({ jsonrpc: "2.0", id, result })}\n`;
}

export function errorLine(id: unknown, error: CoreError): string {
  return `${encode({ jsonrpc: "2.0", id, error: error.toWire() })}\n`;
}
