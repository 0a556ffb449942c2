import { once } from "node:events";
import { createConnection } from "node:net";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";

/** A bare connection to a core, which shares no code with Intercom's client. It closes when the test ends. */
export async function openWire(path: string) {
  const socket = createConnection(path);
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  const lines: string[] = [];
  const waiting: ((line: string | undefined) => void)[] = [];
  const reader = createInterface({ input: socket });
  reader.on("line", (line) => (waiting.length > 0 ? waiting.shift()(line) : lines.push(line)));
  reader.on("error", () => socket.destroy());
  socket.on("close", () => {
    for (const wake of waiting.splice(0)) wake(undefined);
  });
  let id = 0;

  /** Undefined once core has hung up. */
  const nextLine = async (): Promise<string | undefined> =>
    lines.length > 0 || socket.destroyed ? lines.shift() : new Promise((resolve) => waiting.push(resolve));
  const exchange = (line: string) => {
    socket.write(`${line}\n`);
    return nextLine();
  };
  const ask = (method: string, params = {}) => exchange(JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params }));

  return {
    socket,
    nextLine,
    exchange,
    ask,
    /** The notifications that have come so far. */
    notifications: () => lines.map((line) => JSON.parse(line)),
    async call(method: string, params = {}) {
      const { result, error } = JSON.parse(await ask(method, params));
      if (error) throw Object.assign(new Error(error.message), { code: error.code, kind: error.data.kind });
      return result;
    },
  };
}
