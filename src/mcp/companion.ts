import { type IntercomError, toIntercomError } from "../base/errors.ts";
import { MailWatcher } from "../delivery/watcher.ts";
import { isFresh, reconcile, TRANSCRIPT_REREAD_MS } from "../hook/delivery.ts";
import { findDesk } from "../hook/desk.ts";
import { isOneShotClaude } from "../hook/triage.ts";
import { COORDINATOR } from "../ledger/messages.ts";
import { notifyCoordinator } from "../mail/post.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import { nameOfParty } from "../team/names.ts";
import type { Role } from "../tools/tool.ts";
import { assertOwnTerminal, isCodex } from "./codex.ts";
import { Doorbell } from "./doorbell.ts";

/** Every prompt runs a hook that records the conversation, so a tool call without one shows that none ran. */
const NO_HOOKS =
  "Intercom's hooks don't run in this Codex, so no mail reaches it unasked. The user can trust them with /hooks.";

/** What the server does for its agent besides the tools: it is Intercom's one lasting process there. */
export class Companion {
  readonly #client: Client;
  readonly #agent: ProcessIdentity;
  readonly #isCodex: boolean;
  readonly #watcher: MailWatcher;
  readonly #doorbell = new Doorbell();
  #proven: boolean;
  #attending: Promise<void> | undefined;
  #ringing: Promise<void> | undefined;
  #nextLook: NodeJS.Timeout | undefined;

  constructor(client: Client, agent: ProcessIdentity, role: Role, onFault: (error: IntercomError) => void) {
    this.#client = client;
    this.#agent = agent;
    this.#isCodex = isCodex(client.runtime, agent);
    // A worker is proven by its ancestry, at every call.
    this.#proven = role === "worker" || !this.#isCodex;
    const onLook = (): void => {
      this.#ringing ??= this.#look()
        .catch((error: unknown) => onFault(toIntercomError(error)))
        .finally(() => {
          this.#ringing = undefined;
        });
    };
    this.#watcher = new MailWatcher(client, { onLook, onFault });
  }

  /** Throws if the agent may not act for its terminal. Otherwise it is attended from now on. */
  async admit(): Promise<void> {
    const { runtime } = this.#client;
    if (!this.#proven) await assertOwnTerminal(this.#client, this.#agent);
    this.#proven = true;
    // A one-shot `claude -p` in the coordinator's terminal must not take the seat just by starting.
    if (runtime.env.HC_TERMINAL_ID && !isOneShotClaude(runtime)) this.#attending ??= this.#watcher.start();
    await this.#attending;
  }

  /** Returns what to add to the call's result. */
  afterCall(): string {
    // The call may have made the team.
    this.#watcher.lookSoon();
    const address = this.#isCodex ? this.#watcher.address : undefined;
    if (!address || address.scope.ledger.conversations.heldBy(this.#agent)) return "";
    const { scope, party } = address;
    if (party !== COORDINATOR) {
      const text = `${nameOfParty(scope.ledger, party)} can't be closed with a handoff yet. ${NO_HOOKS}`;
      notifyCoordinator(scope, { about: party, key: `no hooks ${party} ${this.#agent.start}`, text });
    }
    return `\n[${NO_HOOKS}]`;
  }

  async stop(): Promise<void> {
    await this.#watcher.stop();
    await this.#ringing;
    clearTimeout(this.#nextLook);
    this.#doorbell.close();
  }

  /** Claude Code's waiter does the same for it. */
  async #look(): Promise<void> {
    const desk = this.#isCodex ? await findDesk(this.#client, "codex", this.#agent) : undefined;
    if (desk === undefined) return;
    const arriving = reconcile(desk).some((envelope) => isFresh(desk, envelope));
    await this.#doorbell.ringIfDue(desk);
    clearTimeout(this.#nextLook);
    if (arriving) this.#nextLook = setTimeout(() => this.#watcher.lookSoon(), TRANSCRIPT_REREAD_MS);
  }
}
