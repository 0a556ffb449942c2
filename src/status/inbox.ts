import { type Inbox, type InboxRequest, readInbox } from "../mail/inbox.ts";
import { whileWatchingCore } from "../mail/waiting.ts";
import type { Context } from "../team/context.ts";
import { noticeNews } from "../worker/news.ts";

/** The inbox of anyone but a worker. It also has the news of what happened to workers while nobody was waiting. */
export function readInboxWithNews(context: Context, request: InboxRequest): Promise<Inbox> {
  return whileWatchingCore(context, () => readInbox(context, request, () => noticeNews(context)));
}
