// Mail never waits in Pi's own queues, which Esc empties and a compaction can refuse. It stays in the ledger until
// Pi is about to write entries: at the start of a run, and between turns. An idle Pi is only given a reason to run.

import { existsSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { monotonicMs } from "../../../base/clock.ts";
import { type AgentInbox, claimBatch, newestMail, settleClaims } from "../../../delivery/inbox.ts";
import type { MailWatcher } from "../../../delivery/watcher.ts";
import { mailIn } from "./receipts.ts";

const WAKE = { customType: "intercom-wake", content: "You have mail.", display: false };
/** If a wake-up brings no run, as when Pi can't start one, the next waits this long. */
const WAKE_AGAIN_MS = 10_000;

interface MailEntry {
  readonly customType: string;
  readonly content: string;
  readonly display: boolean;
  readonly details: { readonly intercomMail: readonly string[] };
}

/** Turns Pi's events into the moments at which its mail is claimed, confirmed or released. */
export class PiMail {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #watcher: MailWatcher;
  /** Whose mail is on its way into the transcript. Another agent may take over as coordinator meanwhile. */
  #underWay: AgentInbox | undefined;
  #started = false;
  #dialogOpen = false;
  #wokenAt: number | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, watcher: MailWatcher) {
    this.#pi = pi;
    this.#ctx = ctx;
    this.#watcher = watcher;
  }

  listen(): void {
    const pi = this.#pi;
    // Pi follows its own runs only from just after this event, the last of its start. It would show a run that began
    // earlier as idle, on its screen and to core.
    pi.on("resources_discover", () => {
      setImmediate(() => {
        this.#started = true;
        this.#watcher.lookSoon();
      });
    });
    pi.on("before_agent_start", (event) => {
      const message = this.#startRun(event.messageType === "custom" && event.message.customType === WAKE.customType);
      return message && { message };
    });
    pi.on("turn_end", ({ outcome, entries }) => {
      // Any other turn is the run's last, so nobody would act on the mail.
      const entry = outcome === "completed" ? this.#take() : undefined;
      return entry && { entries: [...entries, { type: "custom_message", ...entry }], continue: true };
    });
    pi.on("context", () => this.#confirm());
    pi.on("tool_execution_start", () => this.#confirm());
    pi.on("agent_settled", () => {
      if (this.#underWay) this.#settle(this.#underWay, "done");
      this.#watcher.lookSoon();
    });
    // Pi counts as idle again only after these handlers have returned.
    pi.on("session_compact", () => void setTimeout(() => this.#watcher.lookSoon()));
    pi.on("ui_prompt_start", () => {
      this.#dialogOpen = true;
    });
    pi.on("ui_prompt_end", () => {
      this.#dialogOpen = false;
      this.#watcher.lookSoon();
    });
  }

  wakeIfIdle(): void {
    const { inbox } = this.#watcher;
    if (inbox === undefined || !this.#started || !this.#ctx.isIdle()) return;
    this.#settle(inbox, "done");
    if (this.#dialogOpen || newestMail(inbox) === undefined) return;
    if (this.#wokenAt !== undefined && monotonicMs() - this.#wokenAt < WAKE_AGAIN_MS) return;
    this.#wokenAt = monotonicMs();
    this.#pi.sendMessage(WAKE, { triggerTurn: true });
  }

  /** A wake-up whose mail has gone meanwhile, or can't be read, is stopped before it costs a request. */
  #startRun(woken: boolean): MailEntry | undefined {
    let entry: MailEntry | undefined;
    try {
      entry = this.#take();
      this.#wokenAt = undefined;
      return entry;
    } finally {
      if (woken && entry === undefined) this.#ctx.abort();
    }
  }

  #take(): MailEntry | undefined {
    if (this.#underWay) this.#settle(this.#underWay, "done");
    const { inbox } = this.#watcher;
    if (inbox === undefined) return undefined;
    this.#settle(inbox, "done");
    const batch = claimBatch(inbox);
    if (batch === undefined) return undefined;
    this.#underWay = inbox;
    return { customType: "intercom", content: batch.text, display: true, details: { intercomMail: batch.ids } };
  }

  #confirm(): void {
    if (this.#underWay) this.#settle(this.#underWay, "writing");
  }

  /** Once Pi is `done` writing entries, mail that is not among them never will be. */
  #settle(inbox: AgentInbox, pi: "writing" | "done"): void {
    const { sessionManager } = this.#ctx;
    const stillClaimed = settleClaims(inbox, () => {
      // Pi writes each entry as it adds it, but creates the file only with the model's first reply.
      const file = sessionManager.getSessionFile();
      const saved = file === undefined || existsSync(file);
      return { ids: mailIn(sessionManager.getEntries()), saved, isLost: () => pi === "done" };
    });
    if (stillClaimed.length === 0) this.#underWay = undefined;
  }
}
