// A command worker that does what its test says: each connection carries one order, and gets one answer.
import { execFile, spawn } from "node:child_process";
import { createServer } from "node:net";
import { createInterface } from "node:readline";

const [socket, cli] = process.argv.slice(2);

const ORDERS = {
  cli: ({ args, env }) =>
    new Promise((resolve) => {
      const options = { env: { ...process.env, ...env }, maxBuffer: 2 ** 26 };
      execFile(process.execPath, [cli, "--json", ...args], options, (error, stdout) =>
        resolve({ code: error ? (error.code ?? error.signal) : 0, ...JSON.parse(stdout || "{}") }),
      );
    }),
  hook: ({ args, input }) => ORDERS.run({ argv: [process.execPath, cli, "hook", ...args], input }),
  run: ({ argv: [program, ...args], input }) =>
    new Promise((resolve) => {
      const done = (error, stdout, stderr) =>
        resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr });
      execFile(program, args, done).stdin.end(input);
    }),
  print: ({ output }) => new Promise((resolve) => process.stdout.write(output, () => resolve({}))),
  detach: ({ argv: [program, ...args] }) => ({ pid: spawn(program, args, { detached: true, stdio: "ignore" }).pid }),
  describe: () => ({ pid: process.pid, cwd: process.cwd(), env: process.env, args: process.argv.slice(4) }),
  exit: ({ code }) => process.exit(code),
};

createServer((connection) => {
  createInterface({ input: connection }).once("line", async (line) => {
    const order = JSON.parse(line);
    connection.end(JSON.stringify(await ORDERS[order.do](order)));
  });
}).listen(socket);
