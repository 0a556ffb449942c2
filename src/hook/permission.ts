// An agent leaves its hook running when a person answers in the tab. So the hook follows the dialog in core's events.
import { statusOf, type Terminal } from "../core-client/terminal.ts";
import type { AgentInbox } from "../delivery/inbox.ts";
import { awaitAnswer } from "../delivery/permission.ts";
import type { HookedRequest } from "../hosts/hooks.ts";
import type { Answer } from "../hosts/permission.ts";
import type { Client } from "../team/client.ts";
import { openRecordOf } from "../team/names.ts";

/** An agent reports its dialog as it starts the hook. If core shows none by now, it was answered, or there is none. */
const DIALOG_WAIT_MS = 3000;

/** Undefined if the dialog has gone without a person's answer through Intercom. */
export async function answerOfPerson(
  client: Client,
  inbox: AgentInbox,
  request: HookedRequest,
): Promise<Answer | undefined> {
  const address = openRecordOf(inbox, inbox.party)?.terminal?.address ?? "";
  const closed = new AbortController();
  const timer = setTimeout(() => closed.abort(), DIALOG_WAIT_MS);
  const isOpen = followDialog(request);
  let onOpen = (): void => undefined;
  let wasOpen = false;
  const events = client.watch.listen(() => {
    const terminals = client.watch.terminalsOf(inbox.team.coreId);
    // While core is out of reach nothing is known, and the dialog is probably still there.
    if (terminals === undefined) return;
    if (isOpen(terminals.get(address))) onOpen();
    else if (wasOpen) closed.abort();
  });
  try {
    await new Promise<void>((resolve) => {
      closed.signal.addEventListener("abort", () => resolve());
      onOpen = (): void => {
        wasOpen = true;
        clearTimeout(timer);
        resolve();
      };
    });
    return await awaitAnswer(inbox, request, closed.signal);
  } finally {
    clearTimeout(timer);
    events.close();
  }
}

/** Calls that run side by side queue their dialogs, and the terminal stays blocked from the first to the last. */
function followDialog({ isShownBy }: HookedRequest): (terminal: Terminal | undefined) => boolean {
  let turn: number | undefined;
  let wasInFront = false;
  return (terminal) => {
    const status = terminal && statusOf(terminal);
    if (!terminal || status?.state !== "blocked" || status.kind !== "permission") return false;
    turn ??= terminal.turn;
    const isInFront = isShownBy(status.msg ?? "");
    wasInFront ||= isInFront;
    return terminal.turn === turn && isInFront === wasInFront;
  };
}
