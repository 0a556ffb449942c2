// Mail never waits in Pi's own queues, which Esc empties and a compaction can refuse. It stays in the ledger until
// Pi is about to write entries: at the start of a run, and between turns. An idle Pi is only given a reason to run.
import { existsSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Address, MailWatcher } from "../delivery/watcher.ts";
import { newClaim } from "../ledger/claims.ts";
import { claimMail, confirmDelivery, deliverable, releaseMail, unconfirmed } from "../mail/mailbox.ts";
import { mailId, viewMail } from "../mail/view.ts";
import { identifySelf } from "../process/identity.ts";
import { OUTPUT_CHARACTERS, showMail } from "../tools/output.ts";
import { mailIn } from "./transcript.ts";

const WAKE = { customType: "intercom-wake", content: "You have mail.", display: false };
/** If a wake-up brings no run, as when Pi can't start one, the next waits this long. */
const WAKE_AGAIN_MS = 10_000;

interface MailEntry {
  readonly customType: string;
  readonly content: string;
  readonly display: boolean;
  readonly details: { readonly intercomMail: readonly string[] };
}

/** Gives Pi its mail exactly once. A message is delivered when the transcript holds it, and else goes again. */
export class Delivery {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;
  readonly #watcher: MailWatcher;
  /** Whose mail is on its way into the transcript. The seat may move meanwhile. */
  #underWay: Address | undefined;
  #dialogOpen = false;
  #wokenAt: number | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, watcher: MailWatcher) {
    this.#pi = pi;
    this.#ctx = ctx;
    this.#watcher = watcher;
  }

  listen(): void {
    const pi = this.#pi;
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
      if (this.#underWay) this.#reconcile(this.#underWay);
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
    const { address } = this.#watcher;
    if (address === undefined || !this.#ctx.isIdle()) return;
    this.#reconcile(address);
    if (this.#dialogOpen || deliverable(address.scope, address.party).length === 0) return;
    if (this.#wokenAt !== undefined && performance.now() - this.#wokenAt < WAKE_AGAIN_MS) return;
    this.#wokenAt = performance.now();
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
    if (this.#underWay) this.#reconcile(this.#underWay);
    const { address } = this.#watcher;
    if (address === undefined) return undefined;
    this.#reconcile(address);
    const { scope, party } = address;
    const claimed = claimMail(scope, party, newClaim(scope.runtime), { maxBytes: OUTPUT_CHARACTERS });
    if (claimed.length === 0) return undefined;
    this.#underWay = address;
    const mail = claimed.map((message) => viewMail(scope, message));
    const details = { intercomMail: mail.map(({ id }) => id) };
    return { customType: "intercom", content: showMail(mail), display: true, details };
  }

  #confirm(): void {
    if (this.#underWay) this.#confirmArrived(this.#underWay);
  }

  /** Only for when Pi has nothing left to write: what is not in the transcript by then never will be. */
  #reconcile(address: Address): void {
    releaseMail(address.scope, address.party, this.#confirmArrived(address));
  }

  /** Covers what a killed Pi had claimed, too. Returns the claimed messages that have not arrived. */
  #confirmArrived({ scope, party }: Address): number[] {
    const claimed = unconfirmed(scope, party, identifySelf(scope.runtime)).map(({ id }) => id);
    if (claimed.length === 0) {
      this.#underWay = undefined;
      return [];
    }
    const { sessionManager } = this.#ctx;
    const present = mailIn(sessionManager.getEntries());
    const arrived = claimed.filter((id) => present.has(mailId(id)));
    // Pi writes each entry as it adds it, but creates the file only with the model's first reply.
    const file = sessionManager.getSessionFile();
    if (file === undefined || existsSync(file)) confirmDelivery(scope, arrived);
    return claimed.filter((id) => !arrived.includes(id));
  }
}
