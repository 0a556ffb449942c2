// Two agents can thank and answer each other for ever. Each reply costs a model's turn, and none is the coordinator's mail.
import { COORDINATOR, INTERCOM, type Message } from "../ledger/messages.ts";
import { isWorkerParty, nameOfParty } from "../team/names.ts";
import type { TeamScope } from "../team/scope.ts";

/** This many changes of sender between two workers, among the ledger's latest messages, are worth a notice. */
const TURNS = 30;
const LATEST_MESSAGES = 500;
/** Only one message in this many is checked, to keep a send cheap. It is prime, so no short cycle of mail avoids it. */
const CHECK_EVERY = 11;

export interface LongExchange {
  readonly about: string;
  readonly key: string;
  readonly text: string;
}

/** The notice that is due if this message continues a long exchange between two workers. A pair gets only one. */
export function longExchange(
  { ledger, team }: TeamScope,
  { id, sender, recipient }: Message,
): LongExchange | undefined {
  if (id % CHECK_EVERY !== 0 || !isWorkerParty(sender) || !isWorkerParty(recipient)) return undefined;
  const key = `exchange ${[sender, recipient].sort().join(" ")}`;
  if (ledger.messages.withKey(team.id, INTERCOM, COORDINATOR, key)) return undefined;
  const senders = ledger.messages.sendersBetween(sender, recipient, id - LATEST_MESSAGES);
  if (senders.filter((each, index) => each !== senders[index - 1]).length < TURNS) return undefined;
  const pair = `${nameOfParty(ledger, sender)} and ${nameOfParty(ledger, recipient)}`;
  const text = `${pair} keep replying to each other: ${senders.length} messages lately. If they are going in circles, tell one of them to stop. You won't be told of this pair again.`;
  return { about: sender, key, text };
}
