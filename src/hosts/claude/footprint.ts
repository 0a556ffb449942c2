import { basename, dirname, join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import type { Runtime } from "../../base/runtime.ts";
import { identify, startedAtMs } from "../../process/identity.ts";
import { readObject } from "../common/contents.ts";
import { distinctFolders, entriesOf, filesBelow, isFolder, present, subfolders } from "../common/folders.ts";
import type { KnownConversation } from "../conversation.ts";
import type { Footprint, Holder, OwnedPath } from "../footprint.ts";
import { claudeHome } from "./home.ts";

/** Claude Code writes its session file after it has started, so a process that started this much later only has the same pid. */
const REUSE_MARGIN_MS = 2000;

/** Claude Code spreads a conversation over its own folder and the temporary ones. */
export function claudeFootprint(runtime: Runtime, { id, transcript }: KnownConversation): Footprint {
  const project = transcript && basename(transcript) === `${id}.jsonl` ? dirname(transcript) : undefined;
  // The worker may have run with another CLAUDE_CONFIG_DIR than this command has, and its transcript shows which.
  const itsHome = project && basename(dirname(project)) === "projects" ? dirname(dirname(project)) : undefined;
  const homes = distinctFolders([claudeHome(runtime), itsHome]);
  const temps = tempFolders(runtime);
  const recorded = project && isFolder(project) ? [project] : [];
  const projects = distinctFolders([...homes.flatMap((home) => subfolders(join(home, "projects"))), ...recorded]);
  const sessions = homes.flatMap((home) => sessionFiles(runtime, join(home, "sessions"), id));
  const named = [
    ...temps.flatMap(subfolders).flatMap((folder) => present(folder, id)),
    ...homes.flatMap((home) => [...present(join(home, "file-history"), id), ...present(join(home, "session-env"), id)]),
    ...projects.flatMap((folder) => present(folder, id, `${id}.jsonl`)),
  ];
  return {
    owned: [
      ...named.map((path) => ({ path })),
      ...homes.flatMap((home) => jobFolder(home, id)),
      ...sessions.flatMap(({ owned }) => owned),
    ],
    holders: sessions.flatMap(({ holder }) => holder ?? []),
    folders: [...homes, ...temps],
    shared: [
      ...homes.flatMap((home) => [
        join(home, "history.jsonl"),
        join(home, "jobs", "pins.json"),
        join(home, ".claude.json"),
      ]),
      ...projects.map((folder) => join(folder, "sessions-index.json")),
      ...sessions.map(({ path }) => path),
      join(runtime.home, ".claude.json"),
      ...mcpLogs(runtime),
    ],
  };
}

/** A log is named by its start time, and goes on through every conversation of its process. */
function mcpLogs({ env, home, platform }: Runtime): string[] {
  const name = "claude-cli-nodejs";
  const caches: Partial<Record<NodeJS.Platform, string>> = {
    darwin: join(home, "Library", "Caches", name),
    win32: join(env.LOCALAPPDATA || join(home, "AppData", "Local"), name, "Cache"),
  };
  return distinctFolders([caches[platform] ?? join(env.XDG_CACHE_HOME || join(home, ".cache"), name)])
    .flatMap(subfolders)
    .flatMap(subfolders)
    .filter((folder) => basename(folder).startsWith("mcp-logs-"))
    .flatMap((folder) => filesBelow(folder, 0, () => true));
}

function tempFolders({ env, uid = 0, temp, systemTemp }: Runtime): string[] {
  const name = `claude-${uid}`;
  const parents = distinctFolders([env.CLAUDE_CODE_TMPDIR, env.TMPDIR, env.TMP, env.TEMP, temp, systemTemp]);
  const given =
    env.CLAUDE_CODE_TMPDIR && basename(env.CLAUDE_CODE_TMPDIR) === name ? env.CLAUDE_CODE_TMPDIR : undefined;
  return distinctFolders([given, ...parents.map((parent) => join(parent, name)).filter(isFolder)]);
}

/** Eight characters of an id can be another conversation's too, so only `state.json` makes the folder ours. */
function jobFolder(home: string, id: string): OwnedPath[] {
  return present(join(home, "jobs"), id.slice(0, 8))
    .filter((path) => readObject(join(path, "state.json"))?.sessionId === id)
    .map((path) => ({ path, evidence: "state.json" }));
}

interface SessionFile {
  readonly path: string;
  readonly owned: readonly OwnedPath[];
  readonly holder?: Holder;
}

/** The records of processes that ran this conversation, or may have. Key files are known by name alone. */
function sessionFiles(runtime: Runtime, folder: string, id: string): SessionFile[] {
  // Behind a link nothing is deleted, but a live process recorded there still counts.
  const names = distinctFolders([folder])
    .flatMap(entriesOf)
    .map(({ name }) => name);
  return names.flatMap((name): SessionFile[] => {
    const pid = /^([1-9]\d*)\.json$/.exec(name)?.[1];
    if (pid === undefined) return [];
    const path = join(folder, name);
    const record = readObject(path);
    if (record !== undefined && record.sessionId !== id) return [];
    const doubt = whyLive(runtime, Number(pid), record ?? {});
    if (doubt !== undefined) {
      const reason = `${path} ${record ? "names it" : "can't be read"}, and ${doubt}`;
      return [{ path, owned: [], holder: { pid: Number(pid), reason } }];
    }
    if (record === undefined || !isFolder(folder)) return [{ path, owned: [] }];
    const keys = names.filter((key) => /^(\d+)\.[0-9a-f]{64}\.key$/i.exec(key)?.[1] === pid);
    const shownAs = join(folder, `${pid}.*.key`);
    return [{ path, owned: [...keys.map((key) => ({ path: join(folder, key), shownAs })), { path }] }];
  });
}

/** Undefined only when the process has ended, or its pid has passed to another. */
function whyLive(runtime: Runtime, pid: number, record: Record<string, unknown>): string | undefined {
  try {
    const startedAt = startedAtMs(runtime, pid);
    if (startedAt === undefined) return undefined;
    const { startedAt: recordedAt, procStart } = record;
    const later = typeof recordedAt === "number" && recordedAt > 0 && startedAt > recordedAt + REUSE_MARGIN_MS;
    // A clock that was set forward makes every process look young. Start ticks don't move with it.
    const reused = later && identify(runtime, pid)?.start !== procStart;
    return reused ? undefined : "it is running";
  } catch (error) {
    return `it can't be shown to have ended (${messageOf(error)})`;
  }
}
