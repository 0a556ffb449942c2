// Does what the benchmark asks over a socket, one action at a time.
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { actions } from "./actions.ts";

const socket = connect(process.argv[2] ?? "");
for await (const line of createInterface(socket)) {
  const { name, args } = JSON.parse(line);
  try {
    socket.write(`${JSON.stringify({ result: await Reflect.get(actions, name)(...args) })}\n`);
  } catch (error) {
    socket.write(`${JSON.stringify({ error: String(error) })}\n`);
  }
}
process.exit();
