import { hasCode, IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { flag, forPerson, hint, step } from "../base/next-step.ts";
import { cleanLabel, shorten } from "../base/text.ts";
import { isAddress, type Terminal } from "../core-client/terminal.ts";
import { renameTab } from "../doc-adapter/edits.ts";
import { locate } from "../doc-adapter/locate.ts";
import type { Edit } from "../doc-adapter/swap.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import { sameTerminal, type TerminalRef } from "../ledger/teams.ts";
import type { Worker } from "../ledger/workers.ts";
import { hasSeenApp, isLabelledIn } from "../lifecycle/grace.ts";
import { editLayout } from "../lifecycle/turns.ts";
import type { Context } from "../team/context.ts";
import { claimCoordinatorIfPlaced } from "../team/coordinator.ts";
import { findWorker, liveNames, requireWorker } from "../team/names.ts";
import { findTerminal, refOf } from "../team/terminals.ts";
import { requireRunning } from "./screen.ts";

export interface RenameRequest {
  /** A worker, or its terminal. With `unmanaged`, the exact address of a terminal that Intercom didn't start. */
  readonly target: string;
  readonly title: string;
  readonly unmanaged?: boolean | undefined;
}

export interface Renamed {
  readonly terminal: string;
  readonly title: string;
  readonly previous: string;
  /** False if the tab already had that title. */
  readonly written: boolean;
}

/** Renames the tab that holds the target, unless that would also name someone else's. */
export async function renameWorkerTab(
  context: Context,
  { target, title: text, unmanaged }: RenameRequest,
): Promise<Renamed> {
  const title = cleanLabel("title", text, LIMITS.titleCharacters);
  const worker = unmanaged && isAddress(target) ? undefined : targetWorker(context, target);
  // The target is found first, so that a rename that is refused doesn't make its caller the coordinator.
  const findTarget = (): Promise<Terminal> =>
    worker ? requireRunning(context, worker) : unmanagedTerminal(context, target);
  const found = await findTarget();
  if (context.party !== COORDINATOR) await claimCoordinatorIfPlaced(context);
  const terminal = found.address;
  let previous: string | undefined;
  const rename: Edit = (document) => {
    const { tabName, tabTerminals } = locate(document, terminal);
    previous ??= tabName;
    assertUnshared(context, terminal, tabTerminals);
    return renameTab(document, terminal, title);
  };
  // A label that already has this title, from an earlier name of the tab, can't show that the app has read the write.
  const audience = { hasApp: hasSeenApp(context, found), witness: isLabelledIn(found, title) ? undefined : terminal };
  try {
    const { written } = await editLayout(context, await context.core(), rename, audience, findTarget);
    return { terminal, title, previous: previous ?? "", written };
  } catch (error) {
    if (hasCode(error, "conflict")) {
      const subject = worker ? `${worker.name} (${terminal})` : terminal;
      throw error.with({ message: `The tab of ${subject}, which is running, was not renamed: ${error.message}` });
    }
    if (!hasCode(error, "outcome_unknown")) throw error;
    throw error.with({ hint: "Give the same command again: it reads the layout first, and writes only if it must." });
  }
}

function targetWorker(context: Context, target: string): Worker {
  const { ledger, team } = context;
  const byAddress = (): string => {
    const workerId = ledger.records.openAt(target, team.coreId).find(({ teamId }) => teamId === team.id)?.workerId;
    if (workerId) return workerId;
    throw new IntercomError("not_allowed", `${target} is not the terminal of one of this team's workers.`, {
      hint: hint`${liveNames(context).hint} For a worker that was started by hand, add ${flag("tab rename", "unmanaged")}.`,
    });
  };
  return findWorker(context, target) ?? requireWorker(context, isAddress(target) ? byAddress() : target);
}

async function unmanagedTerminal(context: Context, address: string): Promise<Terminal> {
  const { ledger, team } = context;
  const terminal = await findTerminal(await context.core(), address);
  if (terminal?.state !== "live") {
    throw new IntercomError("not_found", `There is no live terminal ${shorten(address, 40)}.`, {
      hint: hint`${step("layout")} shows the terminal in each tab.`,
    });
  }
  const isIt = (ref: TerminalRef | null): boolean => sameTerminal(ref, refOf(terminal));
  const owner = ledger.records.openAt(address, team.coreId).find((record) => isIt(record.terminal));
  const foreign = owner
    ? owner.teamId !== team.id
    : ledger.teams.onCore(team.coreId).some(({ id, seat }) => id !== team.id && isIt(seat));
  if (!foreign) return terminal;
  throw new IntercomError("not_allowed", `${address} belongs to another team.`, {
    hint: forPerson("Name that team with --root.", "Leave it to that team."),
  });
}

/** This compares only addresses, and so may refuse too often. That costs less than renaming someone else's tab. */
function assertUnshared({ ledger, team, caller }: Context, terminal: string, tabTerminals: readonly string[]): void {
  const teams = ledger.teams.onCore(team.coreId);
  const occupant = (address: string): string | undefined => {
    if (teams.some(({ id, seat }) => seat?.address === address && (id === team.id || address !== terminal)))
      return "a coordinator";
    if (address === caller.terminal?.address) return "the terminal that this command runs in";
    const worker =
      address === terminal ? undefined : ledger.records.openAt(address, team.coreId).find(({ workerId }) => workerId);
    return worker && `the worker ${worker.title}`;
  };
  for (const address of tabTerminals) {
    const who = occupant(address);
    if (who === undefined) continue;
    throw new IntercomError("shared_tab", `Not renamed: the tab of ${terminal} holds ${who} (${address}).`, {
      hint: "Intercom names only a worker's own tab. Rename this one in herdr-app if you mean to.",
    });
  }
}
