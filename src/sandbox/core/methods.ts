import type * as z from "zod/mini";
import type { Core } from "./core.ts";
import { crossIfRemote } from "./crossing.ts";
import { CoreError } from "./errors.ts";
import type { Subscription } from "./events.ts";
import { interrupt, pressKeys, send } from "./input.ts";
import { machineViews, removeMachine, renameMachine } from "./machine-methods.ts";
import { askMachines } from "./machines.ts";
import { hasLabels, mergeLabels } from "./names.ts";
import { PARAMS, type Params, readParams } from "./params.ts";
import { untilExecuted } from "./processes.ts";
import type { Terminal } from "./terminal.ts";
import { delay } from "./timing.ts";
import { wait, waitWhileWorking } from "./waiting.ts";

const GENERATION = 1;
const FEATURES = ["framed", "attach", "events", "status", "shell", "resize_notifications", "automatic_input"];

/** The connection on which a call has come. */
export interface Caller {
  /** Turns it into a stream of events. */
  onSubscribe(subscription: Subscription): void;
  /** Aborts when it closes, or is half closed. */
  readonly gone: AbortSignal;
}

type Method = (core: Core, params: unknown, caller: Caller) => unknown;

const METHODS = new Map<string, Method>(
  Object.entries({
    hello: method(PARAMS.hello, hello),
    "server.status": status,
    "terminal.run": method(PARAMS.run, run),
    "terminal.list": method(PARAMS.list, list),
    "terminal.get": terminalMethod(PARAMS.target, (_, terminal) => terminal.snapshot()),
    "terminal.kill": terminalMethod(PARAMS.target, kill),
    "terminal.rm": terminalMethod(PARAMS.target, remove),
    "terminal.keep": method(PARAMS.keep, keep),
    "terminal.label": method(PARAMS.label, label),
    "terminal.read": terminalMethod(PARAMS.read, read),
    "terminal.send": terminalMethod(PARAMS.send, send),
    "terminal.wait": method(PARAMS.wait, wait),
    "terminal.keys": terminalMethod(PARAMS.keys, (_, terminal, { keys }) => pressKeys(terminal, keys)),
    "terminal.interrupt": method(PARAMS.interrupt, interrupt),
    "doc.get": method(PARAMS.docGet, getDocument),
    "doc.set": method(PARAMS.docSet, setDocument),
    "machine.exec": exec,
    "machine.list": (core: Core) => ({ machines: machineViews(core) }),
    "machine.rename": method(PARAMS.renameMachine, renameMachine),
    "machine.rm": method(PARAMS.machine, removeMachine),
    "events.subscribe": subscribe,
  }),
);

export async function dispatch(core: Core, name: string, params: unknown, caller: Caller): Promise<unknown> {
  const found = METHODS.get(name);
  if (!found) throw new CoreError("unknown_method", `unknown method ${name}`);
  return crossIfRemote(core, name, params, caller.gone) ?? found(core, params, caller);
}

function method<T>(schema: z.ZodMiniType<T>, handle: (core: Core, params: T) => unknown): Method {
  return (core, params) => handle(core, readParams(schema, params));
}

/** A method that acts on one terminal. If its parent is the caller, the parent is not also notified about it. */
function terminalMethod<T extends Params<"target">>(
  schema: z.ZodMiniType<T>,
  handle: (core: Core, terminal: Terminal, params: T) => unknown,
): Method {
  return method(schema, (core, params) => {
    const terminal = core.find(params.terminal);
    return core.notifier.withoutNotice(terminal, params.caller, () => handle(core, terminal, params));
  });
}

function identity({ id, version }: Core): object {
  return { core: { id, name: "sandbox" }, version };
}

function hello(core: Core, { generation, framed }: Params<"hello">): object {
  if ((generation ?? GENERATION) !== GENERATION) {
    throw new CoreError("unsupported_generation", `this core speaks generation ${GENERATION}`);
  }
  if (framed) throw new CoreError("invalid_params", "the sandbox has no framed mode");
  return { ...identity(core), generation: GENERATION, framed, methods: [...METHODS.keys()], features: FEATURES };
}

function status(core: Core): object {
  const live = [...core.terminals.values()].filter((terminal) => terminal.live).length;
  const holder = { pid: process.pid, instance: core.id.slice(0, 8), current: true, terminals: live };
  return {
    ...identity(core),
    pid: core.pid,
    uptime_ms: Date.now() - core.startedMs,
    holder,
    holders: [holder],
    live,
    finished: core.terminals.size - live,
    installed_by: null,
  };
}

async function run(core: Core, params: Params<"run">): Promise<object> {
  const terminal = core.run(params);
  const record = terminal.snapshot();
  if (record.pid !== null) await untilExecuted(record.pid);
  if (!params.wait) return record;
  const result = await core.notifier.withoutNotice(terminal, params.caller, () =>
    waitWhileWorking(core, terminal, params.timeout),
  );
  return { ...record, wait: result, output: (await terminal.screen.read(1000)).text.slice(-50_000) };
}

/** The local terminals are copied first, so they are out of date by as long as the machines take. */
async function list(core: Core, { all, labels }: Params<"list">): Promise<object> {
  const records = [...core.localRecords(), ...(await askMachines(core.machines, core.lines))];
  const matching = records.filter((record) => hasLabels(record.labels, labels));
  const terminals = matching.filter(({ state }) => all || state === "live");
  const machines = machineViews(core);
  return { terminals, hidden_finished: matching.length - terminals.length, ...(machines.length > 0 && { machines }) };
}

/** A terminal started with `rm` is removed when it finishes, so killing it answers `not_found`. */
async function kill(core: Core, terminal: Terminal): Promise<object> {
  await terminal.kill();
  return core.find(terminal.record.address).snapshot();
}

function remove(core: Core, terminal: Terminal): object {
  core.remove(terminal);
  return { removed: terminal.record.address };
}

function keep(core: Core, params: Params<"keep">): object {
  const terminal = core.find(params.terminal);
  if (!terminal.live) throw new CoreError("invalid_params", `${terminal.record.address} has finished`);
  terminal.setKeep(params.keep);
  return terminal.snapshot();
}

function label(core: Core, params: Params<"label">): object {
  const { record } = core.find(params.terminal);
  const before = record.labels;
  record.labels = mergeLabels(before, params.labels);
  core.events.emitLabels(record, before);
  return { ...record };
}

async function read(core: Core, terminal: Terminal, { lines }: Params<"read">): Promise<object> {
  const isBusy = ["working", "blocked", "error"].includes(terminal.record.status?.state ?? "");
  const scrolls = lines > 0 && terminal.live && terminal.screen.isFullScreen && !isBusy;
  if (scrolls && core.scrollMs > 0) await delay(core.scrollMs);
  return { ...(await terminal.screen.read(lines)), how: lines > 0 ? "history" : "screen" };
}

function getDocument(core: Core, { name, on }: Params<"docGet">): object {
  core.assertLocal(on);
  return core.documents.get(name);
}

function setDocument(core: Core, { name, on, value, version }: Params<"docSet">): object {
  core.assertLocal(on);
  if (value === undefined) throw new CoreError("invalid_params", "invalid params: value");
  return core.documents.set(name, value, version);
}

function exec(core: Core, raw: unknown, { gone }: Caller): Promise<object> {
  const params = readParams(PARAMS.exec, raw);
  core.assertLocal(params.on);
  return core.execs.run(params, gone);
}

function subscribe(core: Core, raw: unknown, { onSubscribe }: Caller): object {
  const { terminal, children_of, labels } = readParams(PARAMS.subscribe, raw);
  const addressOf = (target?: string | null): string | undefined =>
    target ? core.find(target).record.address : undefined;
  const subscription = core.events.subscribe({
    terminal: addressOf(terminal),
    childrenOf: addressOf(children_of),
    labels,
  });
  onSubscribe(subscription);
  return { ...subscription.snapshot(), channel: null };
}
