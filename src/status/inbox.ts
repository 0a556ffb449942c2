import { COORDINATOR } from "../ledger/messages.ts";
import { type Inbox, type InboxRequest, readInbox } from "../mail/inbox.ts";
import { whileWatchingCore } from "../mail/waiting.ts";
import { machineWarnings } from "../remote/trouble.ts";
import type { Context } from "../team/context.ts";
import { noticeNews } from "../worker/news.ts";
import { addAccounts } from "../worker/report-accounts.ts";

/** The inbox of anyone but a worker. It also has the news of what happened to workers while nobody was waiting. */
export async function readInboxWithNews(context: Context, request: InboxRequest): Promise<Inbox> {
  const gatherNews = async (): Promise<void> => {
    await noticeNews(context);
    if (context.party === COORDINATOR) await addAccounts(context);
  };
  const inbox = await whileWatchingCore(context, () => readInbox(context, request, gatherNews));
  const warnings = machineWarnings(context);
  return warnings.length > 0 ? { ...inbox, warnings } : inbox;
}
