// Makes docs/monitor.svg from the real monitor's output, on the sandbox, with scripted workers.
// `npm run picture -- FILE COLUMNS ROWS KEYS` makes another, of another size and after some keys.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { pollUntil } from "../src/base/wait.ts";
import { createIntercom } from "../src/index.ts";
import { startSandbox } from "../src/sandbox/index.ts";
import { svgOfOutput } from "./terminal-svg.ts";

const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const DEFAULT_TARGET = fileURLToPath(new URL("../docs/monitor.svg", import.meta.url));
const [target = DEFAULT_TARGET, columns = "132", rows = "32", keys = "j"] = process.argv.slice(2);
const size = { cols: Number(columns), rows: Number(rows) };

/** A script that passes for an agent: `state` tells core what it does, and `uses` writes a reply to its transcript. */
const PRELUDE = String.raw`#!/bin/sh
intercom() { "$NODE" "$CLI" "$@" >/dev/null; }
state() { printf '\033]7501;state=%s:msg=%s\033\\' "$1" "$(printf %s "$2" | base64 | tr -d '\n')"; }
uses() { printf '{"type":"assistant","message":{"id":"%s","stop_reason":"end_turn","usage":{"input_tokens":%s,"output_tokens":%s}}}\n' "$1" "$1" "$2" >>"$log"; }
log=$HOME/$INTERCOM_WORKER.jsonl
printf '{"sessionId":"%s"}\n' "$INTERCOM_WORKER" >"$log"
printf '{"hook_event_name":"SessionStart","session_id":"%s","transcript_path":"%s","context_window":{"context_window_size":200000}}' "$INTERCOM_WORKER" "$log" >"$log.event"
intercom hook claude <"$log.event"
intercom inbox --wait
`;

const SCRIPTS: Readonly<Record<string, string>> = {
  api: `uses 61000 900; uses 74000 2100; mkdir -p src
    printf 'export function createOrder(key: string) {\\n  return orders.once(key);\\n}\\n' >src/orders.ts
    intercom report done "POST /orders takes an Idempotency-Key header."; state idle ""`,
  "api-review": `uses 23000 600; intercom report approved "A repeated key returns the first order."; state idle ""`,
  refunds: `uses 48000 1500; echo refund >refund.ts; intercom report done "Partial refunds work."; state idle ""`,
  "refunds-review": `uses 18000 200; state working "Read refund.ts"`,
  checkout: `uses 35000 700; echo form >form.tsx; state working ""; intercom ask coordinator "Is the total in cents?"`,
  tests: `uses 150000 4000; uses 168000 2500; intercom report working "118 of 140 pass"; state working "Bash npm run test:e2e"`,
  翻訳: `uses 12000 5200; intercom report done "42 件を翻訳しました"; state idle ""`,
  docs: `uses 9000 100; state error "429 rate limit"`,
};

const TASKS = [
  { name: "api", task: "Add POST /orders with idempotency keys." },
  { name: "refunds", task: "Support partial refunds." },
  { name: "checkout", task: "Build the checkout form." },
  { name: "receipts", task: "Mail a receipt for each order.", after: ["api"] },
];

const WORKERS = {
  tests: "Run the browser tests after each change.",
  翻訳: "Translate the checkout into Japanese.",
  docs: "Document the new endpoints.",
};

const sandbox = await startSandbox();
try {
  const home = dirname(sandbox.root);
  const root = join(home, "code", "shop");
  const env = { HOME: home, XDG_CONFIG_HOME: home, NODE: process.execPath, CLI, NO_COLOR: "" };
  prepare(home, root);
  const lead = await sandbox.openTerminal({ tab: "lead", cwd: root });
  const intercom = createIntercom({ env: { ...sandbox.environment(lead.address), ...env }, cwd: root });
  const stop = new AbortController();
  await intercom.addTasks({ tasks: TASKS });
  const driving = intercom.run({ wait: true }, { signal: stop.signal }).catch(() => "It is cancelled below.");
  await pollUntil(async () => (await intercom.showTask({ name: "api" })).held ?? undefined, 60_000);
  for (const [name, task] of Object.entries(WORKERS)) {
    await intercom.startWorker({ name, task });
    await sleep(2000); // So that their ages differ.
  }
  await intercom.inbox();

  const argv = ["sh", "-c", 'read go; exec "$@"', "sh", process.execPath, CLI, "monitor", "watch"];
  const { address } = await sandbox.openTerminal({ argv, cwd: root, size, env });
  let output = "";
  sandbox.onOutput(address, (text) => {
    output += text;
  });
  sandbox.type(address, "\r");
  const drawn = await pollUntil(async () => (await sandbox.screen(address)).includes("▲ held") || undefined, 30_000);
  if (!drawn) throw new Error(`The monitor shows no held task:\n${await sandbox.screen(address)}`);
  await sleep(2000);
  sandbox.type(address, keys);
  await sleep(1500);
  console.log(await sandbox.screen(address));
  writeFileSync(target, await svgOfOutput(output, size, "Intercom's monitor, showing four tasks and scripted workers"));
  stop.abort();
  await driving;
  await intercom.close();
} finally {
  await sandbox.close();
}

function prepare(home: string, root: string): void {
  const program = join(home, "agent");
  const cases = Object.entries(SCRIPTS).map(([name, script]) => `${name}) ${script};;`);
  writeFileSync(program, `${PRELUDE}case $INTERCOM_WORKER in\n${cases.join("\n")}\nesac\nexec cat\n`, { mode: 0o755 });
  const config = { agent: "claude", agents: { claude: { program } }, roles: { critic: {} }, review: "critic" };
  mkdirSync(join(home, "herdr-intercom"));
  writeFileSync(
    join(home, "herdr-intercom", "config.json"),
    JSON.stringify({ ...config, check: "echo 140 tests pass" }),
  );
  mkdirSync(root, { recursive: true });
  const git = (...args: string[]): unknown =>
    execFileSync("git", args, { cwd: root, env: sandbox.environment(), stdio: "pipe" });
  git("init", "--initial-branch=main");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.invalid");
  git("commit", "--allow-empty", "--message=Start");
}
