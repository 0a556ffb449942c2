import { join } from "node:path";
import type { Runtime } from "../../base/runtime.ts";
import { distinctFolders, filesBelow } from "../common/folders.ts";
import type { KnownConversation } from "../conversation.ts";
import type { Footprint } from "../footprint.ts";
import { isStored } from "./database.ts";
import { databasePath, dataHome, stateFolder } from "./home.ts";

/** A conversation is rows in a database that all of them share. OpenCode deletes its subagents' rows with it. */
export function opencodeFootprint(runtime: Runtime, { id, transcript }: KnownConversation): Footprint {
  const database = transcript ?? databasePath(runtime);
  const data = join(dataHome(runtime), "opencode");
  const history = join(stateFolder(runtime), "prompt-history.jsonl");
  const stored = {
    shownAs: `${database} (the rows of ${id})`,
    // Without `--pure` it would first load its plugins, and could wait for the network.
    args: ["session", "delete", id, "--pure"],
    env: { OPENCODE_DB: database },
  };
  return {
    owned: [],
    stored: isStored({ id, transcript: database }) ? stored : undefined,
    holders: [],
    folders: distinctFolders([data]),
    shared: [database, `${database}-wal`, ...filesBelow(join(data, "log"), 0, () => true)],
    notes: [
      `OpenCode doesn't overwrite what it deletes, so the text can stay in unused pages of ${database}. What was typed stays in ${history}, long results in ${join(data, "tool-output")}, and copies of project files in ${join(data, "snapshot")}.`,
    ],
  };
}
