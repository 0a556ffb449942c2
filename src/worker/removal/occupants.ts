import { readlinkSync } from "node:fs";
import { realPathIfExists } from "../../base/paths.ts";
import { readTerminals } from "../../core-client/inventory.ts";
import type { Context } from "../../team/context.ts";

/** Someone who works in a folder. */
export interface Occupant {
  /** Who it is, worded to begin a sentence, such as "Terminal t3". */
  readonly who: string;
  readonly folder: string;
}

/**
 * The folders in use by every live local terminal, whoever started it: where it began, and where its programs are now.
 * Core reports paths without resolving links, so that is done here.
 */
export async function occupantsOf(context: Context): Promise<Occupant[]> {
  const terminals = await readTerminals(await context.core());
  const inTerminals = [...terminals.values()]
    .filter(({ state, address }) => state === "live" && !address.includes("/"))
    .flatMap(({ address, cwd, pid, foreground }) =>
      [cwd, foreground?.cwd, folderOfProcess(pid)].flatMap((folder) =>
        folder ? [{ who: `Terminal ${address}`, folder: realPathIfExists(folder) }] : [],
      ),
    );
  return [...inTerminals, { who: "This command", folder: context.runtime.cwd }];
}

/** Core's own view is up to half a second old, and shows only the foreground. */
function folderOfProcess(pid: number | null): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    return undefined;
  }
}
