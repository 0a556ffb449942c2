import { join } from "node:path";
import type { Runtime } from "../../base/runtime.ts";
import { isOwnTranscript } from "../common/contents.ts";
import { distinctFolders, fileAt, filesBelow } from "../common/folders.ts";
import type { KnownConversation } from "../conversation.ts";
import type { Footprint } from "../footprint.ts";
import { piFolder, piHome } from "./home.ts";

/** Pi keeps a conversation in one file. */
export function piFootprint(runtime: Runtime, { id, transcript }: KnownConversation): Footprint {
  const { PI_CODING_AGENT_SESSION_DIR: custom } = runtime.env;
  const folders = distinctFolders([join(piHome(runtime), "sessions"), custom && piFolder(runtime, custom)]);
  const isNamed = (name: string): boolean => name.endsWith(`_${id}.jsonl`);
  const found = transcript ? fileAt(transcript) : folders.flatMap((folder) => filesBelow(folder, 1, isNamed));
  const owned = found.filter((path) => isOwnTranscript(path, id, isNamed, (header) => header.id));
  // Pi lets sessions of different folders share an id, and a search can't tell which of several is the worker's.
  return { owned: owned.length === 1 ? owned.map((path) => ({ path })) : [], holders: [], folders, shared: [] };
}
