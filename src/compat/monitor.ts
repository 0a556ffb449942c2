// pi-intercom's monitor records. One can block `monitor open`, but Intercom never stops or adopts its terminal.
import { IntercomError } from "../base/errors.ts";
import { commandLine, hint } from "../base/next-step.ts";
import { readTerminals } from "../core-client/inventory.ts";
import { MONITOR_SLOT } from "../ledger/records.ts";
import { abandonStep, withSlot } from "../lifecycle/fence.ts";
import type { Examined, Recoverable, Recovered, Recovery } from "../recovery/recoverable.ts";
import type { Context } from "../team/context.ts";
import {
  isLocked,
  keyOf,
  liveTerminalOf,
  lockPathOf,
  oldRecordPath,
  readOldRecord,
  retire,
  underOldLock,
} from "./monitor-record.ts";

const SUBJECT = "pi-intercom's monitor record";
const ID = /^old-([0-9a-f]{24})$/;

export const oldMonitorRecord: Recoverable = {
  accepts: (id) => ID.test(id),
  list: ({ team }, conversation) => ({ fences: fencesOf(team.root, conversation), unfinished: [] }),
  examine: async ({ team, client }) => ({
    fences: fencesOf(team.root, client.conversation),
    unfinished: [],
    otherCores: [],
  }),
  recover,
};

/** Refuses to open the monitor if this session's old record is unfinished or still runs. Archives a completed one. */
export async function passOldRecord(context: Context): Promise<void> {
  const { client, team } = context;
  if (client.conversation === null) return;
  const key = keyOf(client.conversation);
  assertNoFence(team.root, key);
  const record = readOldRecord(team.root, key);
  if (record.kind === "version2") {
    const terminal = liveTerminalOf(record, team.coreId, await readTerminals(await context.core()));
    if (terminal === undefined) return;
    throw new IntercomError(
      "wrong_state",
      `pi-intercom's monitor for this session still runs, in ${terminal.address}.`,
      {
        hint: "Close its pane, then open this one.",
      },
    );
  }
  if (record.kind !== "completed") return;
  if (!retireIf("completed", team.root, key)) assertNoFence(team.root, key);
}

/** Intercom can't continue another program's operation. It can only give it up, by renaming its files aside. */
function recover(context: Context, id: string, { abandon }: Recovery): Promise<Recovered> {
  const { root } = context.team;
  const key = id.replace(ID, "$1");
  const recovered = { id, subject: "pi-intercom's monitor", terminal: null, stage: null };
  // `monitor open` takes pi-intercom's lock briefly, while it holds this slot. So a lock found here is not Intercom's.
  return withSlot(context, { slot: MONITOR_SLOT, subject: "The monitor" }, async () => {
    if (fenceOf(root, key) === undefined) return { ...recovered, outcome: "nothing_to_do", note: null };
    if (!abandon) assertNoFence(root, key);
    const path = oldRecordPath(root, key);
    const lock = isLocked(path) && retire(lockPathOf(path));
    const moved = [lock, retireIf("unfinished", root, key)].filter(Boolean);
    return {
      ...recovered,
      outcome: "abandoned",
      note: `No terminal or pane was touched. Kept as ${moved.join(" and ")}.`,
    };
  });
}

/** Reads the record again under its own lock, as pi-intercom may still be running. */
function retireIf(kind: "completed" | "unfinished", root: string, key: string): string | undefined {
  const path = oldRecordPath(root, key);
  return underOldLock(path, () => (readOldRecord(root, key).kind === kind ? retire(path) : undefined));
}

function fencesOf(root: string, conversation: string | null): Examined[] {
  const fence = conversation === null ? undefined : fenceOf(root, keyOf(conversation));
  return fence ? [fence] : [];
}

function fenceOf(root: string, key: string): Examined | undefined {
  const path = oldRecordPath(root, key);
  const record = readOldRecord(root, key);
  const facts = [
    ...(record.kind === "unfinished" ? [`${path} ${record.problem}.`] : []),
    ...(isLocked(path) ? [`${lockPathOf(path)} is held, or was left by a crash.`] : []),
  ];
  if (facts.length === 0) return undefined;
  const id = `old-${key}`;
  return {
    id,
    subject: SUBJECT,
    terminal: null,
    stage: null,
    why: "An operation of pi-intercom's in this session has an unknown outcome.",
    command: commandLine(abandonStep({ id })),
    evidence: [...facts, "If it left a monitor pane, close that yourself: Intercom never touches one."],
  };
}

function assertNoFence(root: string, key: string): void {
  const fence = fenceOf(root, key);
  if (fence === undefined) return;
  throw new IntercomError("fenced", [fence.why, ...fence.evidence].join(" "), {
    hint: hint`Once pi-intercom has stopped, ${abandonStep(fence)} renames its files aside.`,
    details: { fence: fence.id },
  });
}
