import { basename, dirname, join } from "node:path";
import type { Runtime } from "../../base/runtime.ts";
import { isObject } from "../../core-client/exact-json.ts";
import { codexHome, piFolder, piHome } from "../hosts/homes.ts";
import { readObject } from "./contents.ts";
import { distinctFolders, entriesOf, present, subfolders } from "./folders.ts";
import type { Conversation, Footprint } from "./footprint.ts";

/** Pi keeps a conversation in one file. */
export function piFootprint(runtime: Runtime, { id, transcript }: Conversation): Footprint {
  const { PI_CODING_AGENT_SESSION_DIR: custom } = runtime.env;
  const folders = distinctFolders([join(piHome(runtime), "sessions"), custom && piFolder(runtime, custom)]);
  const isNamed = (name: string): boolean => name.endsWith(`_${id}.jsonl`);
  const found = transcript ? at(transcript) : folders.flatMap((folder) => filesBelow(folder, 1, isNamed));
  const owned = found.filter((path) => isOwn(path, id, isNamed, (header) => header.id));
  // Pi lets sessions of different folders share an id, and a search can't tell which of several is the worker's.
  return { owned: owned.length === 1 ? owned.map((path) => ({ path })) : [], holders: [], folders, shared: [] };
}

/** Codex keeps a transcript, which it may move to an archive, and snapshots of the shell that hold its secrets. */
export function codexFootprint(runtime: Runtime, { id, transcript }: Conversation): Footprint {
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
  const transcripts = [...new Set([...found, ...(transcript ? at(transcript) : [])])].filter((path) =>
    isOwn(path, id, isNamed, ({ payload }) => (isObject(payload) ? payload.id : undefined)),
  );
  return {
    owned: [...outputs.flatMap((folder) => present(folder, id)), ...named, ...transcripts].map((path) => ({ path })),
    holders: [],
    folders: [...homes, ...outputs],
    shared: homes.flatMap((home) => filesBelow(home, 0, (name) => /\.(jsonl|sqlite(-wal)?)$/.test(name))),
  };
}

/** A transcript's header says whose it is. Only for one without a header does its name decide. */
function isOwn(
  path: string,
  id: string,
  isNamed: (name: string) => boolean,
  idOf: (header: Record<string, unknown>) => unknown,
): boolean {
  const header = readObject(path, "first line");
  const named = header && idOf(header);
  return named === undefined ? isNamed(basename(path)) : named === id;
}

function at(transcript: string): string[] {
  return distinctFolders([dirname(transcript)]).flatMap((folder) => present(folder, basename(transcript)));
}

function filesBelow(folder: string, depth: number, wanted: (name: string) => boolean): string[] {
  const here = entriesOf(folder).filter((entry) => !entry.isDirectory() && wanted(entry.name));
  const below = depth === 0 ? [] : subfolders(folder).flatMap((inner) => filesBelow(inner, depth - 1, wanted));
  return [...here.map(({ name }) => join(folder, name)), ...below];
}
