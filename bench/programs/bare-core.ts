import { connect } from "node:net";

export interface BareCore {
  call<Result = unknown>(method: string, params: object): Promise<Result>;
  close(): void;
}

/** The least that a client of core can do: connect, say hello with any other first calls, and exchange unchecked JSON. */
export async function bareCore(...first: [method: string, params: object][]): Promise<BareCore> {
  const socket = connect(process.env.HC_SOCKET ?? "").setEncoding("utf8");
  const waiting = new Map<number, (reply: { result: never; error?: { message: string } }) => void>();
  let unfinished = "";
  socket.on("data", (text: string) => {
    const lines = (unfinished + text).split("\n");
    unfinished = lines.pop() ?? "";
    for (const reply of lines.map((line) => JSON.parse(line))) waiting.get(reply.id)?.(reply);
  });
  const call = <Result>(method: string, params: object): Promise<Result> =>
    new Promise((resolve, reject) => {
      const id = waiting.size + 1;
      waiting.set(id, ({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result)));
      socket.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    });
  await Promise.all([call("hello", { generation: 1 }), ...first.map(([method, params]) => call(method, params))]);
  return { call, close: () => socket.destroy() };
}
