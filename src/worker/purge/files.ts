import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { IntercomError, isDenial, systemCodeOf } from "../../base/errors.ts";
import { recordWrite } from "../../base/journal.ts";
import type { Runtime } from "../../base/runtime.ts";
import { entriesOf } from "../../hosts/common/folders.ts";
import type { Footprint, Holder, OwnedPath } from "../../hosts/footprint.ts";
import { livenessOf, type ProcessIdentity } from "../../process/identity.ts";

export function shownPaths(owned: readonly OwnedPath[]): string[] {
  return [...new Set(owned.map(({ path, shownAs }) => shownAs ?? path))];
}

/** Who holds the conversation: of the `agents` known to have had it, by the host's records, or by an open transcript. */
export function holdersOf(runtime: Runtime, footprint: Footprint, agents: readonly ProcessIdentity[]): Holder[] {
  const live = agents.flatMap((agent) => {
    const liveness = livenessOf(runtime, agent);
    const reason = `an agent that had it open, and ${liveness === "alive" ? "is running" : "can't be shown to have ended"}`;
    return liveness === "alive" || liveness === "unknown" ? [{ pid: agent.pid, reason }] : [];
  });
  return [...live, ...footprint.holders, ...(runtime.platform === "linux" ? openers(footprint.owned) : [])];
}

/** Stops at the first failure: what proves ownership comes later in the list, and must outlast what it proves. */
export async function deleteOwned(owned: readonly OwnedPath[]): Promise<void> {
  for (const { path, shownAs = path, evidence } of owned) {
    const before = countEntries(path);
    try {
      const first = evidence === undefined ? [] : entriesOf(path).filter(({ name }) => name !== evidence);
      for (const { name } of first) await rm(join(path, name), { recursive: true, force: true });
      await rm(path, { recursive: true, force: true });
    } catch (error) {
      // The system's own message would spell out a key file's name.
      const message = `Can't delete ${shownAs}: ${systemCodeOf(error) ?? "failed"}.`;
      throw new IntercomError(isDenial(error) ? "access_denied" : "wrong_state", message, {
        hint: "Mend that, then purge again: it continues where it stopped.",
      });
    } finally {
      const left = countEntries(path);
      if (left < before) recordWrite({ place: "file", id: shownAs, before: {}, after: left > 0 ? {} : null });
    }
  }
}

/** The path and all that is below it. A deletion that fails may still have taken some of them. */
function countEntries(path: string): number {
  try {
    const below = lstatSync(path).isDirectory() ? readdirSync(path) : [];
    return below.reduce((count, name) => count + countEntries(join(path, name)), 1);
  } catch (error) {
    return systemCodeOf(error) === "ENOENT" ? 0 : 1;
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
