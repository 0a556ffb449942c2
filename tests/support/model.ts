// A scripted model on loopback. A script decides each reply from the conversation so far, whatever the wire format.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** For the agents that take only the models that their settings list. A test tells agents apart by these. */
export const MODEL_NAMES = ["m", "lead", "a", "b", "c", "api", "boss", "inner"];

export interface ToolCall {
  name: string;
  input: Record<string, unknown>;
}

export interface Turn {
  role: "user" | "assistant" | "tool";
  text: string;
  /** What an assistant turn called. */
  calls?: ToolCall[];
  /** The tool whose result a tool turn is. */
  tool?: string;
}

/** One request, as the model saw it. */
export interface Prompt {
  model: string;
  system: string;
  tools: string[];
  turns: Turn[];
}

export interface Seen extends Prompt {
  /** The text of all turns. */
  text: string;
  /** The turns since the model last spoke, and their text. */
  fresh: Turn[];
  news: string;
}

export interface Reply {
  text?: string;
  calls?: ToolCall[];
  /** The size of the prompt to report. A large one makes an agent compact. */
  promptTokens?: number;
  /** An HTTP status to fail with. */
  fail?: number;
}

/** A promise holds the reply back until it resolves. No reply means a plain "ok". */
export type Script = (seen: Seen) => Reply | string | undefined | Promise<Reply | string | undefined>;

export interface WireReply {
  text: string;
  calls: (ToolCall & { id: string })[];
  promptTokens: number;
}

/** One provider's protocol. */
export interface Wire {
  /** The end of the path that it is posted to. */
  path: string;
  parse(body: unknown): Prompt;
  /** The server-sent events of a reply. A string is sent as it is, anything else as JSON. */
  events(reply: WireReply, prompt: Prompt, body: unknown): { event?: string; data: unknown }[];
}

export type Model = Awaited<ReturnType<typeof startModel>>;

/** Serves `script` until the current test ends. An error thrown by the script fails the test. */
export async function startModel(wires: Wire[], script: Script = () => undefined) {
  const faults: unknown[] = [];
  const model = { url: "", script, seen: [] as Seen[] };
  let callCount = 0;

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const path = request.url?.split("?")[0] ?? "";
    const wire = wires.find((candidate) => path.endsWith(candidate.path));
    if (!wire || request.method !== "POST") return refuse(response, 404);
    const body = await json(request);
    const seen = see(wire.parse(body));
    model.seen.push(seen);
    const answer = (await model.script(seen)) ?? "ok";
    const { text = "", calls = [], promptTokens = 100, fail } = typeof answer === "string" ? say(answer) : answer;
    if (fail) return refuse(response, fail);
    const numbered = calls.map((toolCall) => ({ ...toolCall, id: `call_${++callCount}` }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const { event, data } of wire.events({ text, calls: numbered, promptTokens }, seen, body)) {
      if (event) response.write(`event: ${event}\n`);
      response.write(`data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`);
    }
    response.end();
  }

  const server = createServer((request, response) => {
    serve(request, response).catch((fault) => {
      if (request.complete) faults.push(fault);
      response.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  model.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
    if (faults.length > 0) throw faults[0];
  });
  return model;
}

function see(prompt: Prompt): Seen {
  const fresh = prompt.turns.slice(prompt.turns.findLastIndex((turn) => turn.role === "assistant") + 1);
  const textOf = (turns: Turn[]) => turns.map((turn) => turn.text).join("\n");
  return { ...prompt, text: textOf(prompt.turns), fresh, news: textOf(fresh) };
}

function refuse(response: ServerResponse, status: number) {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ type: "error", error: { type: "scripted", message: `Scripted failure ${status}.` } }));
}

export const say = (text: string): Reply => ({ text });

export const call = (name: string, input: Record<string, unknown> = {}): Reply => ({ calls: [{ name, input }] });

/** Holds a reply back: the script returns `gate.hold(reply)`, and the test awaits `reached`, then calls `release`. */
export function gate() {
  const reached = Promise.withResolvers<void>();
  const released = Promise.withResolvers<void>();
  return {
    reached: reached.promise,
    release: released.resolve,
    async hold(reply?: Reply | string) {
      reached.resolve();
      await released.promise;
      return reply;
    },
  };
}

/** How often `text` stands in a conversation. */
export const occurrences = (seen: Seen | undefined, text: string) => (seen?.text.split(text).length ?? 1) - 1;
