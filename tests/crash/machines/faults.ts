// Runs the real command line at home, with one fault at one call to the other machine, or in the middle of one.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tempFolder } from "../../support/folders.ts";
import { requestOf } from "../../support/machines.ts";
import { CLI } from "../../support/team.ts";
import { type Fault, GIT_READS } from "../faults.ts";
import { eventually } from "../invariants.ts";
import type { World } from "./world.ts";

export interface MachineFault extends Fault {
  /** The index of the scenario's command that it strikes. */
  readonly step: number;
  /** An action that home asks for, or a method that the machine's Intercom calls on its own core. */
  readonly call: string;
  readonly nth: number;
  /** A change to files that the machine's Intercom makes during that action, such as `git commit 1`. */
  readonly write?: string;
}

const AT_A_CALL = ["line cut before", "line cut after", "home killed before", "home killed after"];
/** The call succeeds, and the next is refused without being sent. */
const BETWEEN_CALLS = "line cut once the reply is home, after";
/** Core kills the machine's Intercom when the line drops. */
const MIDWAY = ["line cut midway, before", "line cut midway, after"];
/** The same, between two changes to the machine's repository. */
const AT_A_WRITE = "the machine's Intercom killed after";
/** The last line of its trace, after SIGKILL. */
const KILLED = "exit 137";

export const isAtCall = ({ kind }: Fault) => AT_A_CALL.includes(kind);
export const isMidway = ({ kind }: Fault) => [...MIDWAY, AT_A_WRITE].includes(kind);

const isExec = ({ method }) => method === "machine.exec";
const callName = (call) => (isExec(call) ? requestOf(call).exchange.action : call.method);

/** The only other document is the mail counter, which the worker writes at moments of its own. */
export const isMutation = ({ from, method, params }) =>
  from === "client" &&
  (method === "doc.set" ? params.name === "herdr-app" : /^terminal\.(run|label|keep|kill|rm)$/.test(method));

/** Every fault at every point of a clean run, so that a new call is swept without anyone listing it. */
export function faultsOf({ step, words, execs, mutations, writes }): MachineFault[] {
  const at = (names: string[], kinds: string[]) =>
    names.flatMap((call, index) => {
      const nth = names.slice(0, index + 1).filter((each) => each === call).length;
      const point = `${call} ${nth} of command ${step + 1} (${words[0]})`;
      return kinds.map((kind) => ({ kind, point, isEffect: true, step, call, nth }));
    });
  const atWrites = at(execs, [AT_A_WRITE]).flatMap((fault, index) =>
    writes[index].map((write) => ({ ...fault, write, point: `${write} in ${fault.point}` })),
  );
  return [...at(execs, AT_A_CALL), ...at(execs, [BETWEEN_CALLS]), ...at(mutations, MIDWAY), ...atWrites];
}

/** `struck` says that the fault came at its point, and on the right side of it. A cut line stays down. */
export async function runCommand(world: World, words: string[], fault?: MachineFault, { outlastsCut = false } = {}) {
  const { sandbox, box, lead } = world;
  const [homeFrom, boxFrom] = [sandbox.calls.length, box.calls.length];
  const there = () => box.calls.slice(boxFrom);
  const traces: (() => string[])[] = [];
  const traceEach = (call) => isExec(call) && void traces.push(traceWrites(world));
  const tracing = fault ? undefined : sandbox.faults.next(traceEach, {});
  const { child, ended } = lead.start(words);
  const kill = () => {
    child.kill("SIGKILL");
    return ended;
  };
  const armed = fault && arm(world, fault, kill, traces);
  const wasInPlace = armed?.done.then(() => {
    const carriedOut = there().filter((call) => isCall(fault, call) && call.outcome === "ok");
    if (outlastsCut) box.line.restore();
    if (fault.write) return traces[0]().includes(fault.write) && traces[0]().at(-1) === KILLED;
    return carriedOut.length === (fault.kind.endsWith("after") ? fault.nth : fault.nth - 1);
  });

  const { code, signal, result, error } = await ended;
  armed?.cancel();
  tracing?.cancel();
  box.install();
  const struck =
    armed?.fired === true && (await wasInPlace) && (signal === "SIGKILL") === fault.kind.startsWith("home killed");
  await untilCallsEnd(world);
  return {
    ...{ words, code, result, error, struck },
    execs: sandbox.calls.slice(homeFrom).filter(isExec).map(callName),
    writes: traces.map((read) => read()),
    mutations: there().filter(isMutation).map(callName),
  };
}

const isCall = (fault: MachineFault, call) => (isExec(call) || isMutation(call)) && callName(call) === fault.call;

function arm(world: World, fault: MachineFault, kill, traces) {
  const { sandbox, box } = world;
  const { kind, nth } = fault;
  const match = (call) => isCall(fault, call);
  const side = kind.endsWith("after") ? "after" : "before";
  const strike = (act) => ({ nth, [side]: act, drop: side === "before" });
  if (kind.startsWith("home killed")) return sandbox.faults.next(match, strike(kill));
  if (fault.write) {
    const before = () => traces.push(traceWrites(world, `after ${fault.write}`));
    return sandbox.faults.next(match, { nth, before, after: () => box.install() });
  }
  if (kind === BETWEEN_CALLS)
    return sandbox.faults.next(
      match,
      strike(() => box.line.cut()),
    );
  if (isAtCall(fault)) return box.line.cutAt(match, side, nth);
  const cut = () => {
    box.line.cut();
    return untilCallsEnd(world);
  };
  return box.faults.next(match, strike(cut));
}

/** From its next call on, the machine's Intercom lists its changes to files, and dies at the one that `die` names. */
function traceWrites({ box }: World, die = "") {
  const trace = join(tempFolder(), "trace");
  writeFileSync(trace, "");
  const preload = new URL(`../preload.mjs?${new URLSearchParams({ trace, mark: "box", die })}`, import.meta.url);
  const intercom = `'${process.execPath}' --import '${preload}' '${CLI}' "$@"`;
  box.install(`${intercom} || { echo "exit $?" >>'${trace}'; exit 1; }; exit`);
  const isChange = (write: string) => /^(git|file|exit) /.test(write) && !GIT_READS.test(write);
  return () => readFileSync(trace, "utf8").split("\n").filter(isChange);
}

function untilCallsEnd({ box }: World) {
  return eventually(() => {
    if (box.calls.some((call) => isExec(call) && !call.outcome)) throw new Error("A call still runs on the machine.");
  });
}
