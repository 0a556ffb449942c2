import { connect } from "node:net";

export interface BareCore {
  call<Result = unknown>(method: string, params: object): Promise<Result>;
  close(): void;
}

/** The least that a client of core can do: connect, say hello, and exchange unchecked JSON. */
export async function bareCore(): Promise<BareCore> {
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
  await call("hello", { generation: 1 });
  return { call, close: () => socket.destroy() };
}
