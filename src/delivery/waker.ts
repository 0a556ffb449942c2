import { toIntercomError } from "../base/errors.ts";
import { loadConfig } from "../config/config.ts";
import type { ServerSupport } from "../hosts/host.ts";
import type { Lock } from "../ledger/locks.ts";
import { notifyCoordinator } from "../mail/post.ts";
import { nameOfParty } from "../team/names.ts";
import type { HookedInbox } from "./hooked.ts";
import { isWorkerInbox, newestMail } from "./inbox.ts";

/** Waking can cost a turn, so mail that this many tries haven't delivered is left for the next prompt. */
const TRIES_PER_MESSAGE = 3;

/** Wakes an idle agent that has mail, by its host's means. A busy one gets its mail from its hooks. */
export class Waker {
  readonly #support: ServerSupport;
  #lock: Lock | undefined;
  /** Where the conversation ended when it was last acted on. Until it grows, there is nothing more to do. */
  #handled: string | undefined;
  /** How often the agent has been woken since the newest mail came. */
  #tries: { readonly newest: number; readonly count: number } | undefined;

  constructor(support: ServerSupport) {
    this.#support = support;
  }

  async wakeIfDue(inbox: HookedInbox): Promise<void> {
    const { runtime, ledger, team, host, process, conversation: id, transcript } = inbox;
    const newest = newestMail(inbox);
    if (newest === undefined || id === null || transcript === null) return;
    // One agent can have two servers, as after `/new`. Older builds take this lock too, so its name stays.
    this.#lock ??= ledger.locks.tryAcquire(`doorbell ${process.pid} ${process.start}`);
    const position = `${id} ${host.conversation.mark({ id, transcript })}`;
    if (this.#lock === undefined || position === this.#handled) return;

    const state = host.conversation.runState({ id, transcript });
    const count = this.#tries?.newest === newest ? this.#tries.count + 1 : 1;
    if (state === "paused") {
      reportAsleep(inbox, position, `was interrupted, and ${host.title} takes no mail until a person prompts it.`);
    }
    if (state === "ended" && count > TRIES_PER_MESSAGE) return;
    this.#handled = position;
    if (state !== "ended") return;

    this.#tries = { newest, count };
    const program = (): string => loadConfig(runtime, team.root).agents[host.name].program ?? host.name;
    await this.#support.wake({ runtime, agent: process, conversation: id, program }).catch((error: unknown) => {
      this.#handled = undefined;
      if (count === TRIES_PER_MESSAGE) {
        reportAsleep(inbox, position, `has unread mail. ${toIntercomError(error).message}`);
      }
      throw error;
    });
  }

  close(): void {
    this.#lock?.release();
  }
}

/** Tells the coordinator of a worker that can't be woken, once for each position of its conversation. */
function reportAsleep(inbox: HookedInbox, position: string, what: string): void {
  if (!isWorkerInbox(inbox)) return;
  const { ledger, party } = inbox;
  const text = `${nameOfParty(ledger, party)} ${what} Ask the user to type in its tab, or close it without a handoff and resume it.`;
  notifyCoordinator(inbox, { about: party, reason: "asleep", key: `asleep ${position}`, text });
}
