// A task's worker that does what its test says, through the library. It answers a request for its handoff by itself.
import { rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { createIntercom } from "../../dist/index.js";

const intercom = createIntercom();
const { you } = await intercom.status();
const mail = [];
let handsOff = true;

const ORDERS = {
  describe: () => ({ pid: process.pid, cwd: process.cwd() }),
  mail: () => mail,
  call: ({ method, input }) =>
    intercom[method](input).then(
      (result) => ({ result }),
      (error) => ({ error }),
    ),
  print: ({ output }) => new Promise((resolve) => process.stdout.write(output, () => resolve({}))),
  ignoreHandoffs: () => {
    handsOff = false;
  },
  exit: ({ code }) => process.exit(code),
};

const socket = join(process.argv[2], you);
rmSync(socket, { force: true });
createServer((connection) => {
  createInterface({ input: connection }).once("line", async (line) => {
    const order = JSON.parse(line);
    connection.end(JSON.stringify((await ORDERS[order.do](order)) ?? {}));
  });
}).listen(socket);

for (;;) {
  for (const message of (await intercom.inbox({ wait: true })).messages) {
    if (message.kind !== "handoff_request") mail.push(message);
    else if (handsOff) await intercom.handoff({ summary: "all done" });
  }
}
