// Makes docs/monitor.svg from the real monitor's output, on the sandbox, with scripted workers.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { pollUntil } from "../src/base/wait.ts";
import { createIntercom } from "../src/index.ts";
import { startSandbox } from "../src/sandbox/index.ts";
import { svgOfOutput } from "./terminal-svg.ts";

const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const [target = fileURLToPath(new URL("../docs/monitor.svg", import.meta.url)), columns = "124", rows = "28"] =
  process.argv.slice(2);
const size = { cols: Number(columns), rows: Number(rows) };

/** `state` tells core what the worker is doing, as agents do. */
const PRELUDE = String.raw`
node=$0 cli=$1
intercom() { "$node" "$cli" "$@" >/dev/null; }
state() { printf '\033]7501;state=%s:msg=%s\033\\' "$1" "$(printf %s "$2" | base64 | tr -d '\n')"; }
intercom inbox --wait
`;

const WORKERS: Readonly<Record<string, readonly [task: string, script: string]>> = {
  spike: [
    "Find out whether the payment provider supports idempotency keys.",
    `intercom inbox --wait; intercom handoff "It does: keys last 24 hours."`,
  ],
  api: [
    "Add POST /orders with idempotency keys.",
    `intercom report working "Handler done, adding tests"; state working "Edit src/orders/create.ts"`,
  ],
  checkout: ["Build the checkout form.", `state working ""; intercom ask api "Is total in cents?"`],
  翻訳: ["Translate the checkout into Japanese.", `intercom report done "42 件を翻訳しました"; state idle ""`],
  tests: [
    "Run the browser tests after each change.",
    `intercom report working "118 of 140 pass"; state working "Bash npm run test:e2e"`,
  ],
  reviewer: ["Review the refund path.", `intercom report ready_for_review "2 findings in refund.ts"; state idle ""`],
  migration: [
    "Move orders to the new schema without downtime. Write the migration and its rollback, try both on a copy of staging, and tell api when the new columns exist.",
    `intercom send api "orders.idempotency_key exists on the copy now."
     intercom inbox --wait
     intercom report working "Rollback tested on the copy"
     printf 'Run npm run db:migrate -- --env staging?\\n  1. Yes\\n  2. No, and say what to do instead\\n'
     state blocked:kind=permission "npm run db:migrate"`,
  ],
};

const sandbox = await startSandbox();
try {
  const home = dirname(sandbox.root);
  const root = join(home, "code", "shop");
  mkdirSync(root, { recursive: true });
  const lead = await sandbox.openTerminal({ tab: "lead", cwd: root });
  const intercom = createIntercom({ env: sandbox.environment(lead.address), cwd: root });
  for (const [name, [task, script]] of Object.entries(WORKERS)) {
    await intercom.startWorker({
      name,
      task,
      argv: ["sh", "-c", `${PRELUDE}${script}\nexec cat`, process.execPath, CLI],
    });
    await sleep(2000); // So that their ages differ.
  }
  await intercom.send({ to: "migration", text: "Keep the old columns until Friday's release." });
  await intercom.closeWorkers({ names: ["spike"] });
  await intercom.inbox();
  await intercom.send({ to: "tests", text: "The login test is flaky: skip it for now." });

  const argv = ["sh", "-c", 'read go; exec "$@"', "sh", process.execPath, CLI, "monitor", "watch"];
  const { address } = await sandbox.openTerminal({ argv, cwd: root, size, env: { HOME: home, NO_COLOR: "" } });
  let output = "";
  sandbox.onOutput(address, (text) => {
    output += text;
  });
  sandbox.type(address, "\r");
  const drawn = await pollUntil(async () => (await sandbox.screen(address)).includes("▲ blocked") || undefined, 30_000);
  if (!drawn) throw new Error(`The monitor shows no blocked worker:\n${await sandbox.screen(address)}`);
  await sleep(2000);
  writeFileSync(target, await svgOfOutput(output, size, "Intercom's monitor, showing seven scripted workers"));
  await intercom.close();
} finally {
  await sandbox.close();
}
