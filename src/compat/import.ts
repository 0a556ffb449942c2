import { resolve } from "node:path";
import { IntercomError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { assertByteLimit, LIMITS } from "../base/limits.ts";
import { flag, hint } from "../base/next-step.ts";
import { isInside, realPathIfExists } from "../base/paths.ts";
import { shellWord } from "../base/shell-word.ts";
import { printableLine, shorten } from "../base/text.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { findWorker } from "../team/names.ts";
import { nameFault } from "../team/new-name.ts";
import { announce } from "../team/scope.ts";
import { blankWorker } from "../worker/plan.ts";
import { footprintOf } from "../worker/purge/footprint.ts";
import { type OldAgent, type OldConfig, oldConfigPath, readOldConfig } from "./config.ts";

export interface ImportedWorker {
  /** Null if it was skipped. */
  readonly id: string | null;
  readonly name: string;
  readonly outcome: "imported" | "already_here" | "skipped";
  readonly notes: readonly string[];
}

export interface Imported {
  readonly file: string;
  readonly workers: readonly ImportedWorker[];
  /** The configuration that would keep the old file's preferences. Intercom doesn't write it. */
  readonly settings: object | null;
  /** Its preferences that no setting of Intercom's can keep. */
  readonly notes: readonly string[];
}

/** Adds pi-intercom's workers as closed. It reads the old file and nothing else of pi-intercom's, and touches no terminal. */
export function importWorkers(context: Context): Imported {
  const { root } = context.team;
  const old = readOldConfig(root);
  const workers = old.agents.filter(({ coordinator }) => !coordinator).map((agent) => importOne(context, agent));
  announce(context);
  return { file: oldConfigPath(root), workers, settings: settingsOf(old), notes: notesOnSettings(old) };
}

function importOne(context: Context, agent: OldAgent): ImportedWorker {
  const { ledger, team } = context;
  let found: Pick<Worker, "cwd" | "transcript">;
  try {
    found = locate(context, agent);
  } catch (error) {
    if (!(error instanceof IntercomError)) throw error;
    return { id: null, name: tidy(agent.name), outcome: "skipped", notes: [error.message] };
  }
  return ledger.durably((): ImportedWorker => {
    const known = ledger.workers.many("teamId = ?", team.id).find((worker) => hasHad(worker, agent.sessionId));
    if (known) return { id: known.id, name: known.name, outcome: "already_here", notes: [] };
    const worker = save(context, agent, found);
    return { id: worker.id, name: worker.name, outcome: "imported", notes: notesOn(agent, worker) };
  });
}

/** The file is committed with the project, so nothing in it is trusted to be sound. */
function locate({ runtime, team }: Context, agent: OldAgent): Pick<Worker, "cwd" | "transcript"> {
  assertByteLimit("description", agent.description ?? "", LIMITS.messageBytes);
  assertByteLimit("handoff", agent.handoff?.summary ?? "", LIMITS.handoffBytes);
  const folder = (agent.projectDirectory ?? ".").replaceAll("\\", "/");
  const cwd = realPathIfExists(resolve(team.root, folder));
  if (folder.includes("\0") || !isInside(team.root, cwd)) {
    const message = `Its folder, ${tidy(folder)}, is outside the project.`;
    throw new IntercomError("invalid_input", message, {
      hint: hint`Start a new worker there with ${flag("worker start", "cwd")}.`,
    });
  }
  const [transcript] = footprintOf(runtime, { agent: "pi", id: agent.sessionId, transcript: null }).owned;
  return { cwd, transcript: transcript?.path ?? null };
}

function save(context: Context, agent: OldAgent, found: Pick<Worker, "cwd" | "transcript">): Worker {
  const { ledger, runtime, team } = context;
  const worker: Worker = {
    ...blankWorker(context, freeName(context, agent.name)),
    ...found,
    agent: "pi",
    imported: true,
    conversation: agent.sessionId,
    transcriptSeen: found.transcript !== null,
    task: agent.description || null,
  };
  ledger.teams.ensure(team);
  ledger.workers.insert(worker);
  if (!agent.handoff?.summary) return worker;
  ledger.handoffs.insert({
    id: newId("h"),
    workerId: worker.id,
    recordId: null,
    epoch: null,
    mechanical: false,
    transcriptOffset: 0,
    savedMs: Date.parse(agent.handoff.updatedAt ?? "") || runtime.now(),
    git: null,
    summary: agent.handoff.summary,
  });
  return worker;
}

function hasHad({ conversation, earlier }: Worker, id: string): boolean {
  return conversation === id || earlier.some((left) => left.conversation === id);
}

/** Adds a number to a name that is taken, since a name reaches only one worker. */
function freeName(context: Context, old: string): string {
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? "" : ` ${number}`;
    const name = shorten(tidy(old), LIMITS.nameCharacters - suffix.length) + suffix;
    if (nameFault(name) === undefined && findWorker(context, name) === undefined) return name;
  }
}

function tidy(text: string): string {
  return shorten(printableLine(text), LIMITS.nameCharacters) || "worker";
}

function notesOn({ name, closeJob }: OldAgent, worker: Worker): string[] {
  return [
    worker.name !== name && `It was named "${shorten(printableLine(name), 128)}", which is taken or not allowed here.`,
    worker.transcript === null && "Its Pi session was not found on this machine, so a resume may begin a new one.",
    closeJob && closeJob.state !== "closed" && `Its last close ended as ${tidy(closeJob.state)}, so it may still run.`,
  ].filter((note) => typeof note === "string");
}

/** pi-intercom opens its monitor unless told not to, and Intercom only when told to. */
function settingsOf({ monitor, models }: OldConfig): object | null {
  const { autoOpen = true, placement } = monitor ?? {};
  const kept = { ...(autoOpen && { autoOpen }), ...(placement === "new-tab" && { placement: "tab" }) };
  const settings = {
    ...(Object.keys(kept).length > 0 && { monitor: kept }),
    ...(models?.worker && { agents: { pi: { model: `${models.worker.provider}/${models.worker.model}` } } }),
  };
  return Object.keys(settings).length > 0 ? settings : null;
}

function notesOnSettings({ models }: OldConfig): string[] {
  if (models?.coordinator === undefined) return [];
  const model = shellWord(printableLine(`${models.coordinator.provider}/${models.coordinator.model}`));
  return [
    `Its coordinator had a model of its own. You start the coordinator yourself, so give it there: \`pi --model ${model}\`.`,
  ];
}
