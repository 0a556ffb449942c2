import type { Core } from "./core.ts";
import { CoreError } from "./errors.ts";
import type { Params } from "./params.ts";
import type { Terminal } from "./terminal.ts";

const DEFAULT_TIMEOUT_S = 180;

type Timeout = number | null | undefined;

export async function wait(core: Core, params: Params<"wait">): Promise<object> {
  const target = params.terminal ?? (params.children ? params.caller : undefined);
  if (!target) throw new CoreError("needs_target", "name a terminal to wait for");
  const terminal = core.find(target);
  if (params.children) return waitForChildren(core, terminal, params.children, params.timeout);
  return core.notifier.withoutNotice(terminal, params.caller, () =>
    params.output
      ? waitForOutput(core, terminal, params.output, params.timeout)
      : waitWhileWorking(core, terminal, params.timeout),
  );
}

export async function waitWhileWorking(core: Core, terminal: Terminal, timeout: Timeout): Promise<object> {
  return waitResult(terminal, await core.changes.until(() => whyNotWorking(terminal), inMs(timeout)));
}

async function waitForOutput(core: Core, terminal: Terminal, wanted: string, timeout: Timeout): Promise<object> {
  let recent = "";
  const listener = (output: string): void => {
    recent = recent.slice(-wanted.length) + output;
    core.changes.announce();
  };
  const unwatch = terminal.watch(listener);
  const look = (): string | undefined => (recent.includes(wanted) ? "output" : terminal.live ? undefined : "exit");
  const reason = await core.changes.until(look, inMs(timeout));
  unwatch();
  return waitResult(terminal, reason);
}

async function waitForChildren(core: Core, parent: Terminal, which: "any" | "all", timeout: Timeout): Promise<object> {
  const children = core.childrenOf(parent);
  const stopped = (): boolean => children.every(whyNotWorking) || (which === "any" && children.some(whyNotWorking));
  const reason = await core.changes.until(() => (stopped() ? "children" : undefined), inMs(timeout));
  const results = children.filter(whyNotWorking).map((child) => waitResult(child, whyNotWorking(child)));
  return { ...waitResult(parent, reason), children: results };
}

/** Returns undefined while the terminal is working. A program that never reported a status works until it exits. */
function whyNotWorking(terminal: Terminal): string | undefined {
  if (!terminal.live) return "exit";
  return terminal.record.reported && terminal.statusWord !== "working" ? "status" : undefined;
}

export function waitResult(terminal: Terminal, reason = "timeout"): object {
  const { address, turn, exit_code, signal } = terminal.record;
  const ended = reason !== "timeout" && reason !== "not_started";
  return { terminal: address, ended, reason, status: terminal.statusWord, turn, exit_code, signal, children: [] };
}

function inMs(timeout: Timeout): number {
  return (timeout ?? DEFAULT_TIMEOUT_S) * 1000;
}
