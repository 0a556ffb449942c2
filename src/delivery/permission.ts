// An adapter's side of `worker answer`. The agent's own dialog stays open meanwhile, and whoever answers first decides.
import { hasCode } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import { Wakeup } from "../base/wait.ts";
import type { Answer, PermissionRequest } from "../hosts/permission.ts";
import { isClaimLive, newClaim } from "../ledger/claims.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import { REREAD_MS } from "../mail/waiting.ts";
import { mayLive } from "../process/identity.ts";
import { announce, partyTopic } from "../team/scope.ts";
import type { AgentInbox } from "./inbox.ts";

/**
 * Offers a worker's request to a person, and returns the answer. `dialogClosed` takes the offer back. A request that is
 * too long to show whole is not offered.
 */
export async function awaitAnswer(
  inbox: AgentInbox,
  request: PermissionRequest,
  dialogClosed: AbortSignal,
): Promise<Answer | undefined> {
  const { ledger, link, runtime, team, party } = inbox;
  const input = JSON.stringify(request.input ?? {});
  if (Buffer.byteLength(input) > LIMITS.messageBytes || dialogClosed.aborted) return undefined;
  const wakeup = new Wakeup();
  const signals = await link.listen([partyTopic(team, party)], wakeup.notify);
  const id = newId("p");
  try {
    offer(inbox, id, request.tool, input);
    while (mayLive(runtime, inbox.process)) {
      await wakeup.wait(REREAD_MS, dialogClosed);
      const answer = ledger.permissions.find(id)?.answer && take(inbox, id);
      if (answer) return answer;
    }
  } catch (error) {
    if (!hasCode(error, "cancelled")) throw error;
  } finally {
    signals.close();
    // One that was taken is for the person's command to find.
    ifLedgerAllows(() => ledger.permissions.remove("id = ? AND NOT taken", id));
    announce(inbox, party);
  }
  return undefined;
}

function offer(inbox: AgentInbox, id: string, tool: string, input: string): void {
  const { ledger, runtime, party } = inbox;
  const left = ledger.permissions.of(party).filter(({ holder, taken }) => !taken && !isClaimLive(runtime, holder));
  ledger.transaction(() => {
    for (const each of left) ledger.permissions.remove("id = ?", each.id);
    ledger.permissions.insert({
      id,
      workerId: party,
      holder: newClaim(runtime),
      answer: null,
      taken: false,
      tool,
      input,
    });
    announce(inbox, party);
  });
}

/** Null if the person's command has given up meanwhile, and has taken its answer back. */
function take({ ledger }: AgentInbox, id: string): Answer | null {
  return ledger.transaction(() => {
    const asked = ledger.permissions.find(id);
    return asked?.answer ? ledger.permissions.update(asked, { taken: true, input: "{}" }).answer : null;
  });
}
