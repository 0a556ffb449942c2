// What a person sees while `run` drives: one line for each thing that happens.
import { monotonicMs } from "../base/clock.ts";
import { commandLine, step } from "../base/next-step.ts";
import { printableLine, shorten } from "../base/text.ts";
import { COORDINATOR, type Message } from "../ledger/messages.ts";
import type { TaskEntry } from "../ledger/task-entries.ts";
import { mailId } from "../mail/view.ts";
import type { Context } from "../team/context.ts";
import { nameOfParty, openRecordOf } from "../team/names.ts";
import { DEFAULT_TIMEOUT_S } from "../worker/close/close.ts";
import type { Stall } from "./stall.ts";
import { noteShown } from "./view.ts";
import { describeFacts } from "./words.ts";

const LINE_CHARACTERS = 300;
/** A quicker handoff is not worth a word. */
const SLOW_HANDOFF_MS = 5000;
const QUIET_KINDS: readonly string[] = ["added", "commit"];

export class Display {
  readonly #context: Context;
  readonly #shown = new Set<string>();
  /** When each worker was asked for its handoff, until that has been said or the worker is closed. */
  readonly #asked = new Map<string, number>();
  #lastEntry: number;
  #lastMessage: number;
  #isCoreAway = false;
  #stall = "";

  constructor(context: Context) {
    this.#context = context;
    this.#lastEntry = context.ledger.taskEntries.lastId();
    this.#lastMessage = context.ledger.messages.lastId();
  }

  hasShown(taskId: string): boolean {
    return this.#shown.has(taskId);
  }

  say(text: string): void {
    this.#context.client.options.onProgress?.(text);
  }

  /** Shows what is new: the tasks' records, the coordinator's mail, which stays queued, and whether core is there. */
  update(): void {
    const { ledger, team, client } = this.#context;
    for (const entry of ledger.taskEntries.after(team.id, this.#lastEntry)) this.#showEntry(entry);
    for (const message of ledger.messages.after(team.id, this.#lastMessage)) this.#showMail(message);
    this.#showSlowHandoffs();
    const isCoreAway = client.watch.terminalsOf(team.coreId) === undefined;
    if (isCoreAway !== this.#isCoreAway)
      this.say(isCoreAway ? "Core is out of reach. Waiting for it." : "Core is back.");
    this.#isCoreAway = isCoreAway;
  }

  showStall(stall: Stall | undefined): void {
    const text = stall ? ["All that is left needs someone. Still waiting.", ...stall.reasons].join("\n") : "";
    if (text && text !== this.#stall) this.say(text);
    this.#stall = text;
  }

  #showEntry({ id, taskId, facts, text }: TaskEntry): void {
    this.#lastEntry = id;
    this.#shown.add(taskId);
    const task = this.#context.ledger.tasks.find(taskId);
    if (task === undefined || QUIET_KINDS.includes(facts.kind) || (facts.kind === "closed" && !text)) return;
    const standing = this.#context.ledger.taskEntries.latest(taskId, "held")?.id === id && task.hold;
    if (standing) noteShown(this.#context, [task]);
    const next = standing ? `\n  Next: ${commandLine(standing.next)}` : "";
    this.say(`${task.name}: ${describeFacts(facts)}${text && `: ${oneLine(text)}`}${next}`);
  }

  #showMail({ id, sender, recipient, kind, reason, status, text }: Message): void {
    this.#lastMessage = id;
    if (kind === "handoff_request") this.#asked.set(recipient, monotonicMs());
    if (recipient !== COORDINATOR || reason === "held" || reason === "plan_finished") return;
    const answer = kind === "question" ? `\n  Next: ${commandLine(step("reply", { id: mailId(id) }, "text"))}` : "";
    const from = nameOfParty(this.#context.ledger, sender);
    this.say(kind === "notice" ? oneLine(text) : `${from}: ${status ?? kind}: ${oneLine(text)}${answer}`);
  }

  #showSlowHandoffs(): void {
    const { ledger } = this.#context;
    for (const [id, askedMs] of this.#asked) {
      if (monotonicMs() - askedMs < SLOW_HANDOFF_MS) continue;
      this.#asked.delete(id);
      if (!openRecordOf(this.#context, id) || !ledger.tasks.unsettledOf(id)) continue;
      this.say(`Waiting up to ${DEFAULT_TIMEOUT_S} s for the handoff of ${nameOfParty(ledger, id)}, to close it.`);
    }
  }
}

function oneLine(text: string): string {
  return printableLine(shorten(text.trim(), LINE_CHARACTERS));
}
