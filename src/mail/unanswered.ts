// The mail about a question that was read and not answered: one reminder, and then one notice to the asker.

import { INTERCOM, type Message } from "../ledger/messages.ts";
import type { TeamScope } from "../team/scope.ts";
import { idForSender, mailId } from "./view.ts";

export function reminderKey(question: Message): string {
  return `reminder ${mailId(question.id)}`;
}

export function noAnswerKey(question: Message): string {
  return `no answer ${idForSender(question)}`;
}

export function reminderOf({ ledger, team }: TeamScope, question: Message): Message | undefined {
  return ledger.messages.withKey(team.id, INTERCOM, question.recipient, reminderKey(question));
}

export function noAnswerTo({ ledger, team }: TeamScope, question: Message): Message | undefined {
  return ledger.messages.withKey(team.id, INTERCOM, question.sender, noAnswerKey(question));
}
