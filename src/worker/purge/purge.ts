import { IntercomError } from "../../base/errors.ts";
import { hint, step } from "../../base/next-step.ts";
import { shellWord } from "../../base/shell-word.ts";
import { pollUntil } from "../../base/wait.ts";
import type { Holder, OwnedPath } from "../../hosts/footprint.ts";
import { inProfile } from "../../hosts/profile.ts";
import { type HostName, hostOf, isAgent } from "../../hosts/registry.ts";
import type { Worker } from "../../ledger/workers.ts";
import { dropLogs, logsOf } from "../../project/logs.ts";
import type { Context } from "../../team/context.ts";
import { openRecordOf } from "../../team/names.ts";
import { agentProgram } from "../plan.ts";
import { whileClosed } from "../slot.ts";
import { deleteOwned, holdersOf, shownPaths } from "./files.ts";
import { type Conversation, footprintOf } from "./footprint.ts";
import { type Remnant, residueOf } from "./residue.ts";
import { countRows, deleteTexts, deleteWorker, findRows, partnerOf, type RowCounts, type Rows } from "./rows.ts";
import { isQuickToRewrite, scrub } from "./scrub.ts";
import { deleteStored } from "./stored.ts";

const HOLD_WAIT_MS = 5000;

const NOT_REWRITTEN =
  "The ledger is not rewritten, as it is large or its disk is full. The worker's rows are overwritten, but its unused space can hold earlier copies, above all of what an older Intercom wrote. A purge with --compact removes every such copy, and holds up all other commands while it does.";

export interface Purge {
  readonly id: string;
  readonly name: string;
  readonly agent: HostName;
  /** False for a listing, which has changed nothing. */
  readonly purged: boolean;
  /** In the order of deletion. */
  readonly paths: readonly string[];
  readonly rows: RowCounts;
  /** The processes that would refuse the purge now. */
  readonly holders: readonly Holder[];
  /** What still bears a conversation's id afterwards. */
  readonly remains: readonly Remnant[];
  readonly notes: readonly string[];
}

interface Survey {
  readonly conversations: readonly Conversation[];
  readonly owned: readonly OwnedPath[];
  /** How each conversation that lies in a store of many is shown. */
  readonly stored: readonly string[];
  readonly holders: readonly Holder[];
  /** What the host says about the text that stays. */
  readonly notes: readonly string[];
}

/** What a purge would delete. */
export function listPurge(context: Context, named: Worker, compact: boolean): Promise<Purge> {
  const { ledger } = context;
  return whileClosed(context, named, async (worker) => {
    assertPartnerClosed(context, worker);
    const listed = listing(context, worker, survey(context, worker), findRows(ledger, worker));
    return compact || isQuickToRewrite(ledger.database)
      ? listed
      : { ...listed, notes: [...listed.notes, NOT_REWRITTEN] };
  });
}

/** Deletes a closed worker's conversations, and last of all the rows that name them, so that it can be run again. */
export function purgeWorker(context: Context, named: Worker, compact: boolean): Promise<Purge> {
  const { ledger, runtime, signal } = context;
  const { database } = ledger;
  return whileClosed(context, named, async (worker) => {
    assertPartnerClosed(context, worker);
    const found = await awaitRelease(context, worker);
    const rows = findRows(ledger, worker);
    const listed = listing(context, worker, found, rows);
    await deleteOwned(found.owned);
    for (const each of found.conversations) {
      await deleteStored(inProfile(runtime, worker), each, () => agentProgram(context, each.agent));
    }
    dropLogs(context, worker.id);
    const ids = found.conversations.map(({ id }) => id);
    await deleteTexts(ledger, worker, rows, signal);
    const quick = isQuickToRewrite(database);
    const { rewritten, logEmptied } = await scrub(database, compact || quick, signal);
    // Once the worker's row has gone, no command could finish the scrub.
    if (!logEmptied) throw logInUse(worker, database.path);
    deleteWorker(ledger, worker, rows, ids);
    const last = await scrub(database, quick);
    const inLedger: Remnant[] = [];
    if (!rewritten) inLedger.push({ path: database.path, why: "unreadable" });
    if (!last.logEmptied) inLedger.push({ path: `${database.path}-wal`, why: "content" });
    const inHost = found.conversations.flatMap((conversation) => residueOf(inProfile(runtime, worker), conversation));
    const remains = [...new Map([...inHost, ...inLedger].map((remnant) => [remnant.path, remnant])).values()];
    return { ...listed, purged: true, remains, notes: [...listed.notes, ...(rewritten ? [] : [NOT_REWRITTEN])] };
  });
}

function assertPartnerClosed(context: Context, worker: Worker): void {
  const partner = partnerOf(context.ledger, worker);
  if (partner === undefined || openRecordOf(context, partner.id) === undefined) return;
  const message = `Not purged: ${partner.name} worked on the same task as ${worker.name}, and is not closed.`;
  throw new IntercomError("wrong_state", message, {
    hint: hint`Its mail and handoffs go too, so close it first: ${step("worker close", { names: [partner.name] })}.`,
  });
}

function logInUse({ name }: Worker, path: string): IntercomError {
  const message = `The purge of ${name} is not finished: another process keeps using ${path}-wal, which may still hold its text.`;
  return new IntercomError("busy", message, {
    hint: "End any program that has the ledger open, such as a suspended command or sqlite3. Then purge again.",
  });
}

/** Gives an agent that is on its way out a moment to go. */
async function awaitRelease(context: Context, worker: Worker): Promise<Survey> {
  let holders: readonly Holder[] = [];
  const look = (): Survey | undefined => {
    const found = survey(context, worker);
    holders = found.holders;
    return holders.length === 0 ? found : undefined;
  };
  const released = await pollUntil(look, HOLD_WAIT_MS, context.signal);
  if (released) return released;
  const who = holders.map(({ pid, reason }) => `process ${pid} (${reason})`).join(" and ");
  throw new IntercomError("busy", `Not purged: the conversation of ${worker.name} is held by ${who}.`, {
    hint: "End that session, then purge again.",
    details: { holders },
  });
}

function survey(context: Context, worker: Worker): Survey {
  const { ledger, runtime } = context;
  const conversations = conversationsOf(worker).filter(({ id }) => sharerOf(context, worker, id) === undefined);
  const own = [worker.process, worker.daemon?.process, ledger.records.latestOf(worker.id)?.process].flatMap(
    (process) => process ?? [],
  );
  const footprints = conversations.map((conversation) => {
    const footprint = footprintOf(inProfile(runtime, worker), conversation);
    const agents = [...own, ...ledger.conversations.holdersOf(conversation.id)];
    return { ...footprint, holders: holdersOf(runtime, footprint, agents) };
  });
  const holders = new Map(footprints.flatMap((each) => each.holders).map((holder) => [holder.pid, holder]));
  return {
    conversations,
    owned: footprints.flatMap(({ owned }) => owned),
    stored: footprints.flatMap(({ stored }) => stored?.shownAs ?? []),
    holders: [...holders.values()],
    notes: [...new Set(footprints.flatMap(({ notes = [] }) => notes))],
  };
}

function conversationsOf({ agent, earlier, conversation, transcript }: Worker): Conversation[] {
  if (!isAgent(agent)) return [];
  // Even with no conversation on record, an unknown agent may keep files that only its own host could find.
  hostOf(agent);
  return [...earlier, { conversation, transcript }].flatMap(({ conversation: id, transcript }) =>
    id === null ? [] : [{ agent, id, transcript }],
  );
}

/** A person can switch one worker to another's conversation, and then only a purge of that other worker deletes it. */
function sharerOf({ ledger }: Context, { id, teamId, agent }: Worker, conversation: string): Worker | undefined {
  return ledger.workers.one(
    "teamId = ? AND id <> ? AND agent = ? AND conversation = ?",
    teamId,
    id,
    agent,
    conversation,
  );
}

function listing(context: Context, worker: Worker, found: Survey, rows: Rows): Purge {
  const { id, name, agent } = worker;
  return {
    id,
    name,
    agent,
    purged: false,
    paths: [...shownPaths(found.owned), ...found.stored, ...logsOf(context, id)],
    rows: countRows(rows),
    holders: found.holders,
    remains: [],
    notes: notesOn(context, worker, found),
  };
}

function notesOn(context: Context, worker: Worker, found: Survey): string[] {
  const { agent, worktree, keptBranch } = worker;
  const notes: string[] = [];
  if (worker.remote) return notesOnTask(context, worker);
  if (!isAgent(agent)) notes.push("A command worker has no conversation of Intercom's, so only its rows go.");
  else if (found.owned.length + found.stored.length === 0) notes.push("No file of its conversation was found.");
  for (const { id } of conversationsOf(worker)) {
    const sharer = sharerOf(context, worker, id);
    if (sharer) notes.push(`Conversation ${id} stays, as ${sharer.name} has it now.`);
  }
  notes.push(...found.notes);
  notes.push(...notesOnTask(context, worker));
  if (worktree) {
    notes.push(`Its worktree stays. To remove it: \`git worktree remove ${shellWord(worktree.path)}\`.`);
  }
  const branch = worktree?.detached ? undefined : (worktree ?? keptBranch)?.branch;
  if (branch) notes.push(`Its branch ${branch} stays.`);
  return notes;
}

function notesOnTask({ ledger }: Context, worker: Worker): string[] {
  const [task, partner] = [ledger.tasks.ofWorker(worker.id), partnerOf(ledger, worker)];
  if (task === undefined) return [];
  const own = `The task ${task.name} stays on the board, without its text, summaries and findings.`;
  if (partner === undefined) return [own];
  const purge = step("worker purge", { name: partner.id });
  const other = `The mail and handoffs of ${partner.name} repeat them, so those are counted too. The rest of it stays until ${purge}.`;
  return [own, other];
}
