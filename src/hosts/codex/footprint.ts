import { join } from "node:path";
import type { Runtime } from "../../base/runtime.ts";
import { isObject } from "../../core-client/exact-json.ts";
import { isOwnTranscript } from "../common/contents.ts";
import { distinctFolders, fileAt, filesBelow, present } from "../common/folders.ts";
import type { KnownConversation } from "../conversation.ts";
import type { Footprint } from "../footprint.ts";
import { codexHome } from "./home.ts";

/** Codex keeps a transcript, which it may move to an archive, and snapshots of the shell that hold its secrets. */
export function codexFootprint(runtime: Runtime, { id, transcript }: KnownConversation): Footprint {
  const homes = distinctFolders([codexHome(runtime)]);
  const outputs = distinctFolders([runtime.temp]).map((temp) => join(temp, "hook_outputs"));
  const named = homes.flatMap((home) => [
    ...filesBelow(join(home, "shell_snapshots"), 0, (name) => /^(.+)\.\d+\.\w+$/.exec(name)?.[1] === id),
    ...present(join(home, "thread-writer-locks"), `${id}.lock`),
    ...present(join(home, "tui-thread-reference-capabilities"), id),
  ]);
  const isNamed = (name: string): boolean => /^rollout-/.test(name) && name.endsWith(`-${id}.jsonl`);
  const found = homes
    .flatMap((home) => [join(home, "sessions"), join(home, "archived_sessions")])
    .flatMap((folder) => filesBelow(folder, 3, isNamed));
  const transcripts = [...new Set([...found, ...(transcript ? fileAt(transcript) : [])])].filter((path) =>
    isOwnTranscript(path, id, isNamed, ({ payload }) => (isObject(payload) ? payload.id : undefined)),
  );
  return {
    owned: [...outputs.flatMap((folder) => present(folder, id)), ...named, ...transcripts].map((path) => ({ path })),
    holders: [],
    folders: [...homes, ...outputs],
    shared: homes.flatMap((home) => filesBelow(home, 0, (name) => /\.(jsonl|sqlite(-wal)?)$/.test(name))),
    notes: [
      `Codex's shared databases keep the conversation's text. Its own command for that is \`codex delete --force ${id}\`.`,
    ],
  };
}
