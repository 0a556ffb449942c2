import { dirname, join } from "node:path";
import type { Runtime } from "../../base/runtime.ts";
import { distinctFolders, subfolders } from "../common/folders.ts";
import type { KnownConversation } from "../conversation.ts";
import type { Footprint } from "../footprint.ts";
import { grokHome, sessionFolders, subagentFolders } from "./home.ts";

/** Grok keeps a conversation in one folder, and each of its subagents in another. */
export function grokFootprint(runtime: Runtime, { id, transcript }: KnownConversation): Footprint {
  const home = grokHome(runtime);
  const sessions = join(home, "sessions");
  const own = new Set(sessionFolders(home, id));
  for (const folder of own) for (const other of subagentFolders(folder)) own.add(other);
  const projects = transcript ? [dirname(dirname(transcript))] : subfolders(sessions);
  const search = join(sessions, "session_search.sqlite");
  return {
    // A parent's folder is what names its subagents, so it goes after theirs.
    owned: [...own].reverse().map((path) => ({ path })),
    holders: [],
    folders: distinctFolders([home]),
    shared: [
      ...projects.map((project) => join(project, "prompt_history.jsonl")),
      ...[
        search,
        `${search}-wal`,
        join(home, "logs", "unified.jsonl"),
        ...["active_sessions.json", "leader.log"].map((name) => join(home, name)),
      ],
    ],
    notes: ["Grok's prompt history and its search index serve all conversations, and can still hold this one's text."],
  };
}
