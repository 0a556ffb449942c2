import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import * as z from "zod/mini";
import { accessDenied, cancelled, type IntercomError, isDenial, messageOf } from "../base/errors.ts";
import { findProgram } from "../base/programs.ts";
import type { Runtime } from "../base/runtime.ts";
import { outsideHerdr, protocolFault, quoted, timedOut, unreachable } from "./failures.ts";
import type { Transport, WaitOptions } from "./transport.ts";

const statusSchema = z.object({ core: z.object({ id: z.string() }), pid: z.number() });

/**
 * Reaches core through `hc connect`. That command starts a core if none runs, so `hc server status`, which on Windows
 * doesn't, is asked first. The two are not atomic: the handshake notices a core that changed in between.
 */
export async function openRelay(runtime: Runtime, wait: WaitOptions): Promise<Transport> {
  const hc = findProgram(runtime, "hc");
  if (hc === undefined) throw outsideHerdr("hc is not on PATH");
  const { core, pid } = parseStatus(await askStatus(runtime, hc, wait));
  const relay = spawn(hc, ["connect"], { env: runtime.env, stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
  await once(relay, "spawn").catch((cause: unknown) => {
    throw unreachable(`\`hc connect\` could not be started: ${messageOf(cause)}.`, cause);
  });
  const close = (): void => {
    relay.stdin.destroy();
    relay.stdout.destroy();
    relay.kill();
  };
  return { input: relay.stdin, output: relay.stdout, expected: { id: core.id, pid }, close };
}

async function askStatus({ env }: Runtime, hc: string, { deadlineMs, signal }: WaitOptions): Promise<string> {
  try {
    const options = { env, signal, timeout: deadlineMs, windowsHide: true };
    return (await promisify(execFile)(hc, ["server", "status", "--json"], options)).stdout;
  } catch (error) {
    throw signal?.aborted ? cancelled() : explain(hc, error, deadlineMs);
  }
}

function explain(hc: string, cause: unknown, deadlineMs: number): IntercomError {
  if (isDenial(cause)) return accessDenied(hc, cause);
  const { killed, stderr } = z.object({ killed: z.optional(z.boolean()), stderr: z.optional(z.string()) }).parse(cause);
  if (killed) return timedOut("`hc server status`", deadlineMs);
  return outsideHerdr(`\`hc server status\` finds no running core (${quoted(stderr || messageOf(cause))})`, cause);
}

function parseStatus(text: string): z.infer<typeof statusSchema> {
  try {
    return statusSchema.parse(JSON.parse(text));
  } catch (cause) {
    throw protocolFault("an answer to `hc server status` that names no running core", cause);
  }
}
