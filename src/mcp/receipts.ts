import { type IntercomError, toIntercomError } from "../base/errors.ts";
import { checkReceipts, findHookedInbox, type HookedInbox, isDueSoon, RECEIPT_REREAD_MS } from "../delivery/hooked.ts";
import { passToAgent } from "../delivery/inbox.ts";
import { AGENT_HOSTS } from "../hosts/registry.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import type { Client } from "../team/client.ts";
import type { ToolResult } from "../tools/toolbox.ts";

/**
 * Confirms the mail in tools' results. Writing a result proves little: an agent may have given up on the call without
 * saying so, or may shorten the result. So where the agent's conversation can be read, that decides.
 */
export class ResultReceipts {
  readonly #client: Client;
  readonly #agent: ProcessIdentity;
  readonly #onFault: (error: IntercomError) => void;
  /** Where the last result's mail is expected. */
  #awaited: HookedInbox | undefined;
  #nextCheck: NodeJS.Timeout | undefined;

  constructor(client: Client, agent: ProcessIdentity, onFault: (error: IntercomError) => void) {
    this.#client = client;
    this.#agent = agent;
    this.#onFault = onFault;
  }

  /** Returns what to call once it is known whether the result was written. */
  async settlerOf({ mail, settle }: ToolResult): Promise<(written: boolean) => void> {
    if (mail.length === 0) return settle;
    const inbox = await this.#readableInbox().catch((error: unknown) => this.#onFault(toIntercomError(error)));
    if (!inbox) return settle;
    return (written) =>
      this.#reportingFaults(() => {
        if (!written || !passToAgent(inbox, mail)) return settle(written);
        this.#awaited = inbox;
        this.#checkSoon();
      });
  }

  /** Checks once more, because an agent that answers one prompt exits as soon as it has. */
  stop(): void {
    this.#check();
    clearTimeout(this.#nextCheck);
  }

  async #readableInbox(): Promise<HookedInbox | undefined> {
    const { id, transcript } = this.#client.ledger.conversations.heldBy(this.#agent) ?? {};
    if (!id || !transcript) return undefined;
    const host = AGENT_HOSTS.find(({ conversation }) => conversation.verify({ id, transcript }).kind === "ours");
    return host && (host.hooks ?? host.control) && findHookedInbox(this.#client, host, this.#agent);
  }

  /** Mail that takes longer is left to the agent's hooks, or to whatever steers it. */
  #check(): void {
    const inbox = this.#awaited;
    this.#reportingFaults(() => {
      if (inbox && isDueSoon(inbox, checkReceipts(inbox))) this.#checkSoon();
    });
  }

  #checkSoon(): void {
    clearTimeout(this.#nextCheck);
    this.#nextCheck = setTimeout(() => this.#check(), RECEIPT_REREAD_MS);
  }

  #reportingFaults(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#onFault(toIntercomError(error));
    }
  }
}
