import { toIntercomError } from "../base/errors.ts";
import type { Desk } from "../hook/desk.ts";
import type { Lock } from "../ledger/locks.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import { deliverable } from "../mail/mailbox.ts";
import { notifyCoordinator } from "../mail/post.ts";
import { nameOfParty } from "../team/names.ts";
import { codex } from "../worker/hosts/codex.ts";
import { runStateOf, transcriptSize } from "../worker/transcript.ts";
import { queueDoorbell } from "./codex.ts";

/** A ring can cost a turn, so mail that rings don't deliver is left for the next prompt. */
const RINGS_PER_MESSAGE = 3;

/** Wakes an idle Codex that has mail. A busy one gets it from its hooks. */
export class Doorbell {
  #lock: Lock | undefined;
  /** How far the transcript had come when it was last acted on. Until it grows, there is nothing more to do. */
  #handled: string | undefined;
  /** How often it has rung since the newest mail came. */
  #rings: { readonly newest: number; readonly count: number } | undefined;

  async ringIfDue(desk: Desk): Promise<void> {
    const { ledger, party, process, conversation, transcript } = desk;
    const newest = deliverable(desk, party).at(-1)?.id;
    if (newest === undefined || conversation === null) return;
    // After `/new`, one Codex has two servers.
    this.#lock ??= ledger.locks.tryAcquire(`doorbell ${process.pid} ${process.start}`);
    const position = `${conversation} ${transcriptSize(transcript)}`;
    if (this.#lock === undefined || position === this.#handled) return;

    const state = runStateOf(codex, transcript);
    const count = this.#rings?.newest === newest ? this.#rings.count + 1 : 1;
    if (state === "paused") tell(desk, position, "was interrupted, and Codex takes no mail until a person prompts it.");
    if (state === "ended" && count > RINGS_PER_MESSAGE) return;
    this.#handled = position;
    if (state !== "ended") return;

    this.#rings = { newest, count };
    await queueDoorbell(desk, conversation).catch((error: unknown) => {
      this.#handled = undefined;
      if (count === RINGS_PER_MESSAGE) tell(desk, position, `has unread mail. ${toIntercomError(error).message}`);
      throw error;
    });
  }

  close(): void {
    this.#lock?.release();
  }
}

function tell(desk: Desk, position: string, what: string): void {
  const { ledger, party } = desk;
  if (party === COORDINATOR) return;
  const text = `${nameOfParty(ledger, party)} ${what} Ask the user to type in its tab, or close it without a handoff and resume it.`;
  notifyCoordinator(desk, { about: party, key: `asleep ${position}`, text });
}
