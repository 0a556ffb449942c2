// Sends numbered messages under keys, from a given number on, and prints each number once its send has returned.
import { createIntercom } from "../../dist/index.js";

const [name, from, to] = process.argv.slice(2);
const intercom = createIntercom();
for (let number = Number(from); number < Number(to); number++) {
  await intercom.send({ to: "coordinator", text: `${name} ${number}`, key: `${name} ${number}` });
  await new Promise((resolve) => process.stdout.write(`${number}\n`, resolve));
}
await intercom.close();
