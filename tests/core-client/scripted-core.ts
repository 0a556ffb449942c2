// A server on a real socket that says whatever a test tells it to, including what no core should.
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { connectCore } from "../../src/core-client/connection.ts";
import { resolveEndpoint } from "../../src/core-client/endpoint.ts";
import { tempFolder } from "../support/folders.ts";

export const CORE = { id: "c".repeat(32), name: "box" };
export const METHODS = [
  ...["list", "get", "read", "run", "kill", "label", "keep", "interrupt"].map((verb) => `terminal.${verb}`),
  ...["doc.get", "doc.set", "events.subscribe"],
];
export const HELLO = { generation: 1, version: "0.1.18", core: CORE, framed: false, methods: METHODS, features: [] };

export const record = (address, fields = {}) => ({
  address,
  labels: {},
  argv: ["sh"],
  cwd: "/",
  state: "live",
  created_ms: 1,
  ...fields,
});

export const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
export const refusal = (kind, message = "no") => ({ code: -32000, message, data: { kind, hint: "try less" } });

/** A handler gets `{ id, params, text, socket, reply }`. What it returns is the result; undefined sends nothing. */
export async function scriptedCore(script = {}, path = join(tempFolder(), "core.sock")) {
  const handlers = { hello: () => HELLO, "server.status": () => ({ core: CORE, pid: 42 }), ...script };
  const requests = [];
  const sockets = [];
  const server = createServer((socket) => {
    sockets.push(socket);
    const lines = createInterface({ input: socket });
    // Clients hang up on bad replies, often in the middle of one.
    for (const source of [socket, lines]) source.on("error", () => {});
    lines.on("line", (text) => {
      const { id, method, params } = JSON.parse(text);
      const reply = (result) => void socket.write(line({ id, result }));
      const refuse = (kind) => void socket.write(line({ id, error: refusal(kind) }));
      const request = { id, method, params, text, socket, reply, refuse };
      requests.push(request);
      const result = handlers[method]?.(request);
      if (result !== undefined) reply(result);
    });
  });
  await once(server.listen(path), "listening");
  const stop = () => {
    for (const socket of sockets) socket.destroy();
    return new Promise((resolve) => server.close(resolve));
  };
  onTestFinished(stop);

  const runtime = currentRuntime();
  const endpoint = resolveEndpoint(runtime, path);
  const connect = async (options) => {
    const connection = await connectCore(runtime, endpoint, options);
    onTestFinished(() => connection.close());
    return connection;
  };
  const sent = (method) => requests.filter((request) => request.method === method);
  return { path, runtime, endpoint, handlers, requests, sockets, sent, connect, stop };
}

export const failure = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`Expected a failure, but got ${JSON.stringify(value)}`)),
    (error) => error,
  );
