// Runs the real command line with one fault at one point.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { CLI } from "../support/team.ts";

const READS = /^(hello|server\.status|doc\.get|events\.subscribe|terminal\.(get|list|read|wait))$/;
export const isMutation = ({ method }) => !READS.test(method);
export const GIT_READS =
  /^git (cat-file|check-\S+|config|diff\S*|for-each-ref|log|ls-\S+|merge-base|rev-\S+|show\S*|status|symbolic-ref|var|version|worktree list) /;

/** What can go wrong at a call to core. `kill` ends the command, and `late` resolves once recovery is over. */
const AT_A_CALL = {
  "SIGKILL before": ({ kill }) => ({ before: kill, drop: true }),
  "SIGKILL after": ({ kill }) => ({ after: kill }),
  "connection dropped before": () => ({ drop: true }),
  "reply lost after": () => ({ reply: "hang_up" }),
  "core restarted after": ({ restart }) => ({ after: restart }),
};
const AT_A_MUTATION = {
  ...AT_A_CALL,
  "core restarted before": ({ restart }) => ({ before: restart }),
  "error unavailable after": () => ({ reply: { error: "unavailable" } }),
  "SIGKILL, and core runs it only later:": ({ kill, late }) => ({ before: () => kill().then(late) }),
};
/** Only the sweep of a plan uses it. A command stops at a conflict, but a driver lives on and could write again. */
export const CONFLICT = "layout saved by someone else before";
const AT_ANY = { ...AT_A_MUTATION, [CONFLICT]: ({ saveLayout }) => ({ before: saveLayout }) };

export interface Fault {
  readonly kind: string;
  /** Such as `doc.get 2`, `ledger write 3` or `git read-tree 1`. */
  readonly point: string;
  /** Whether the point is a write or a mutation. Between two such points, nothing changes. */
  readonly isEffect: boolean;
}

export const nameOf = ({ kind, point }: Fault) => `${kind} ${point}`;

const pointOf = (call, calls) =>
  `${call.method} ${calls.filter(({ method }) => method === call.method).indexOf(call) + 1}`;

/** Every fault at every point of a clean run, so that a new step is swept without anyone listing it. */
export function faultsOf({ calls, writes }): Fault[] {
  const atCalls = calls.flatMap((call) => {
    const point = pointOf(call, calls);
    const isEffect = isMutation(call);
    return Object.keys(isEffect ? AT_A_MUTATION : AT_A_CALL).map((kind) => ({ kind, point, isEffect }));
  });
  const atWrites = writes.flatMap((point) =>
    ["SIGKILL before", "SIGKILL after"].map((kind) => ({ kind, point, isEffect: !GIT_READS.test(point) })),
  );
  return [...atCalls, ...atWrites];
}

/** Resolves when the command has ended. `struck` says whether it came to the fault's point. */
export async function runCommand(world, args: string[], fault?: Fault) {
  const { sandbox, env, folder } = world;
  const mark = randomUUID();
  const trace = join(folder, mark);
  writeFileSync(trace, "");
  const atWrite = fault && /^(ledger|file|git) /.test(fault.point);
  const die = atWrite ? nameOf(fault).replace("SIGKILL ", "") : "";
  const preload = new URL(`preload.mjs?${new URLSearchParams({ trace, mark, die })}`, import.meta.url);
  const child = spawn(process.execPath, ["--import", preload.href, CLI, "--json", ...args], { env, cwd: sandbox.root });
  const ended = once(child, "close");

  const isOwn = (call) =>
    call.params.calls_you !== mark &&
    sandbox.calls.some(({ connection, params }) => connection === call.connection && params.calls_you === mark);
  const kill = () => {
    child.kill("SIGKILL");
    return ended;
  };
  const armed = fault && !atWrite ? armAtCall(world, fault, isOwn, kill) : undefined;
  const [[code, signal], stdout, stderr] = await Promise.all([ended, text(child.stdout), text(child.stderr)]);
  armed?.cancel();
  if (signal === null && stdout === "") throw new Error(`intercom ${args.join(" ")} printed no JSON: ${stderr}`);
  const calls = sandbox.clientCalls().filter(isOwn);
  return {
    code,
    error: signal === null ? JSON.parse(stdout).error : undefined,
    struck: armed ? armed.fired : signal === "SIGKILL",
    struckCall: fault && calls.find((call) => pointOf(call, calls) === fault.point),
    calls,
    writes: readFileSync(trace, "utf8").split("\n").slice(0, -1),
  };
}

function armAtCall({ sandbox, delayed }, { kind, point }: Fault, isOwn, kill) {
  const [method, nth] = point.split(" ");
  const late = () => new Promise((release) => delayed.push({ release, done: armed.done }));
  const saveLayout = ({ params }) => sandbox.call("doc.set", { ...params, value: sandbox.document() });
  const armed = sandbox.faults.next((call) => call.method === method && isOwn(call), {
    nth: Number(nth),
    ...AT_ANY[kind]({ kill, late, saveLayout, restart: sandbox.faults.restartCore }),
  });
  return armed;
}
