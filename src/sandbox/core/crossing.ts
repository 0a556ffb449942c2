// Which calls leave this core for a machine that it has added.
import type { Core } from "./core.ts";
import { CoreError } from "./errors.ts";
import { DEFAULT_EXEC_SECONDS } from "./exec.ts";
import { encode, isObject } from "./json.ts";
import { asSeenAtHome } from "./mirror.ts";

const MAX_CALL_BYTES = 16 * 1024 * 1024;
/** Every other method ignores `on`, and says nothing of it. */
const TAKES_ON = new Set(["terminal.run", "machine.exec", "doc.get", "doc.set"]);

/** Undefined for a call that is this core's own to answer. */
export function crossIfRemote(
  core: Core,
  method: string,
  params: unknown,
  gone: AbortSignal,
): Promise<unknown> | undefined {
  if (!isObject(params)) return undefined;
  const followsAddress = method.startsWith("terminal.") && typeof params.terminal === "string";
  const [, prefix, terminal] = (followsAddress && /^([^/]+)\/(.*)$/.exec(String(params.terminal))) || [];
  const machine = TAKES_ON.has(method) ? params.on : prefix;
  const line = core.lines.find(({ name, id }) => machine === name || machine === id);
  if (line === undefined) return undefined;

  const { on: _on, caller, ...rest } = params;
  if (method === "terminal.run" && caller && !params.parent && !params.no_parent) {
    throw new CoreError("invalid_params", "the sandbox has no parents across machines");
  }
  if (Buffer.byteLength(encode(params)) > MAX_CALL_BYTES)
    throw new CoreError("invalid_params", "the call is over 16 MiB");
  const sent = line.send(method, { ...rest, ...(terminal && { terminal }) }, extraMs(method, params.timeout), gone);
  return method.startsWith("doc.") ? sent : sent.then((result) => asSeenAtHome(line.name, result));
}

/** What a call's deadline has on top of `machine_timeout`. */
function extraMs(method: string, timeout: unknown): number {
  const waitS = typeof timeout === "number" ? timeout : undefined;
  if (method === "machine.exec") return ((waitS ?? DEFAULT_EXEC_SECONDS) + 5) * 1000;
  if (method === "terminal.wait" && waitS === undefined) return 2 ** 30;
  return ((method === "terminal.run" ? 60 : 0) + (waitS ?? 0)) * 1000;
}
