import { readdirSync, readlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { IntercomError, isDenial, systemCodeOf } from "../../base/errors.ts";
import type { Runtime } from "../../base/runtime.ts";
import { lookUntil } from "../../base/wait.ts";
import { livenessOf, type ProcessIdentity } from "../../process/identity.ts";
import { entriesOf } from "./folders.ts";
import { type Conversation, type Footprint, footprintOf, type Holder, type OwnedPath } from "./footprint.ts";

const HOLD_WAIT_MS = 5000;

export function shownPaths(owned: readonly OwnedPath[]): string[] {
  return [...new Set(owned.map(({ path, shownAs }) => shownAs ?? path))];
}

/** Who holds the conversation: by the host's records, by the worker's own process, or by an open transcript. */
export function holdersOf(runtime: Runtime, footprint: Footprint, own: ProcessIdentity | null): Holder[] {
  const liveness = own ? livenessOf(runtime, own) : "gone";
  const reason = `the worker's own process ${liveness === "alive" ? "is still running" : "can't be shown to have ended"}`;
  const worker = own && (liveness === "alive" || liveness === "unknown") ? [{ pid: own.pid, reason }] : [];
  return [...worker, ...footprint.holders, ...(runtime.platform === "linux" ? openers(footprint.owned) : [])];
}

/** Gives an agent that is on its way out a moment to go, and returns what the conversations own once it has. */
export async function awaitRelease(
  runtime: Runtime,
  conversations: readonly Conversation[],
  own: ProcessIdentity | null,
  signal?: AbortSignal,
): Promise<OwnedPath[]> {
  let holder: Holder | undefined;
  const look = (): OwnedPath[] | undefined => {
    const footprints = conversations.map((conversation) => footprintOf(runtime, conversation));
    [holder] = footprints.flatMap((footprint) => holdersOf(runtime, footprint, own));
    return holder ? undefined : footprints.flatMap(({ owned }) => owned);
  };
  const owned = await lookUntil(look, HOLD_WAIT_MS, signal);
  if (owned) return owned;
  throw new IntercomError("busy", `Not purged: process ${holder?.pid} holds the conversation: ${holder?.reason}.`, {
    hint: "End that session, then purge again.",
    details: { pid: holder?.pid },
  });
}

/** Stops at the first failure: what proves ownership comes later in the list, and must outlast what it proves. */
export async function deleteOwned(owned: readonly OwnedPath[]): Promise<void> {
  for (const { path, shownAs = path, evidence } of owned) {
    try {
      const first = evidence === undefined ? [] : entriesOf(path).filter(({ name }) => name !== evidence);
      for (const { name } of first) await rm(join(path, name), { recursive: true, force: true });
      await rm(path, { recursive: true, force: true });
    } catch (error) {
      // The system's own message would spell out a key file's name.
      const message = `Can't delete ${shownAs}: ${systemCodeOf(error) ?? "failed"}.`;
      throw new IntercomError(isDenial(error) ? "access_denied" : "wrong_state", message, {
        hint: "Mend that, then purge again: it continues where it stopped.",
        changed: "partly",
      });
    }
  }
}

function openers(owned: readonly OwnedPath[]): Holder[] {
  const transcripts = new Set(owned.map(({ path }) => path).filter((path) => path.endsWith(".jsonl")));
  const pids =
    transcripts.size === 0 ? [] : whileThere(() => readdirSync("/proc")).filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) =>
    whileThere(() => readdirSync(`/proc/${pid}/fd`))
      .flatMap((fd) => whileThere(() => [readlinkSync(`/proc/${pid}/fd/${fd}`)]))
      .filter((path) => transcripts.has(path))
      .map((path) => ({ pid: Number(pid), reason: `it has ${path} open` })),
  );
}

/** Processes and their files come and go during the scan, and other users' are closed to us. */
function whileThere(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
