// `npm run bench [-- NAME...]`. This process is the sandbox's core and app. What is measured runs in others.
import { availableParallelism, cpus, loadavg } from "node:os";
import { account } from "./lines/account.ts";
import { ask } from "./lines/ask.ts";
import { command } from "./lines/command.ts";
import { driver } from "./lines/driver.ts";
import { hook } from "./lines/hook.ts";
import { hop } from "./lines/hop.ts";
import { idle } from "./lines/idle.ts";
import { machines } from "./lines/machines.ts";
import { merge } from "./lines/merge.ts";
import { plan } from "./lines/plan.ts";
import { remote } from "./lines/remote.ts";
import { rename } from "./lines/rename.ts";
import { scale } from "./lines/scale.ts";
import { screen } from "./lines/screen.ts";
import { team } from "./lines/team.ts";
import { throughput } from "./lines/throughput.ts";
import { up } from "./lines/up.ts";
import { HEADING, type Result, rowOf } from "./support/results.ts";
import { Stage } from "./support/stage.ts";

const LINES: Readonly<Record<string, (stage: Stage) => Promise<Result[]>>> = {
  hop,
  ask,
  throughput,
  command,
  hook,
  rename,
  team,
  up,
  merge,
  plan,
  driver,
  screen,
  idle,
  scale,
  account,
  remote,
  machines,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(LINES);
const unknown = names.find((name) => !Object.hasOwn(LINES, name));
if (unknown !== undefined) {
  console.error(`There is no benchmark named ${unknown}. Choose from: ${Object.keys(LINES).join(", ")}.`);
  process.exit(2);
}

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`;
console.log(`Node ${process.version} on ${process.platform}, ${machine}\n\n${HEADING}`);
for (const name of names) {
  const stage = await Stage.open();
  try {
    for (const result of (await LINES[name]?.(stage)) ?? []) console.log(rowOf(name, result));
  } finally {
    await stage.close();
  }
}
