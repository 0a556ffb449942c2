import { chmodSync, lstatSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { mapAtOnce } from "../base/at-once.ts";
import { IntercomError, systemCodeOf } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";

/** The shortest limit among the platforms (macOS's). Node would cut a longer path short silently. */
const MAX_PATH_BYTES = 103;
const SOCKET_NAME = /(?:^|-)(\d+)-[0-9a-f]{8,}\.sock$/;
/** A socket refuses connections for an instant after it is made, so an unlisted one is left alone this long. */
const UNLISTED_GRACE_MS = 60_000;
const PROBES_AT_ONCE = 16;

/** New paths to listen on, best first, each in a folder that only this user can enter. */
export function* socketPaths(runtime: Runtime, stateDir: string): Generator<string> {
  const { pid, platform } = runtime;
  if (platform === "win32") {
    yield `\\\\.\\pipe\\intercom-${pid}-${crypto.randomUUID().replaceAll("-", "")}.sock`;
    return;
  }
  yield* privatePaths(runtime, stateDir, `${pid}-${crypto.randomUUID().slice(0, 8)}.sock`);
}

/** A new path for the socket of an agent's daemon. Its name is not one that the link tidies away. */
export function daemonSocketPath(runtime: Runtime, stateDir: string): string {
  const [path] = privatePaths(runtime, stateDir, `agent.${crypto.randomUUID().slice(0, 8)}.sock`);
  if (path !== undefined) return path;
  throw new IntercomError(
    "access_denied",
    "There is no private folder with a path that is short enough for a socket.",
    {
      hint: "Set XDG_RUNTIME_DIR to a short path of a folder that is yours.",
    },
  );
}

/** Whether a socket lies in one of Intercom's own folders. */
export function isOwnSocket(runtime: Runtime, stateDir: string, path: string): boolean {
  return socketFolders(runtime, stateDir).includes(dirname(path));
}

function* privatePaths(runtime: Runtime, stateDir: string, name: string): Generator<string> {
  for (const folder of socketFolders(runtime, stateDir)) {
    const path = join(folder, name);
    if (Buffer.byteLength(path) <= MAX_PATH_BYTES && makePrivate(folder, runtime.uid)) yield path;
  }
}

function socketFolders({ env, cwd, temp, uid }: Runtime, stateDir: string): string[] {
  const shared = [env.XDG_RUNTIME_DIR ?? "", temp, "/tmp"].filter((folder) => isAbsolute(folder));
  return [resolve(cwd, stateDir, "link"), ...shared.map((folder) => join(folder, `intercom-${uid}`))];
}

function makePrivate(folder: string, uid: number | undefined): boolean {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const stats = lstatSync(folder);
    if (!stats.isDirectory() || stats.uid !== uid) return false;
    if ((stats.mode & 0o777) !== 0o700) chmodSync(folder, 0o700);
    return true;
  } catch {
    return false;
  }
}

/** Whether a failure to connect shows that nobody will listen there again. A permission error does not. */
export function provesDead(runtime: Runtime, path: string, error: unknown): boolean {
  const code = systemCodeOf(error);
  // BSD also refuses when a live listener's queue is full.
  return code === "ENOENT" || (code === "ECONNREFUSED" && (runtime.platform === "linux" || !ownerRuns(path)));
}

/** The sockets that nobody listens on. One whose owner still runs is not even tried. */
export async function deadAmong(runtime: Runtime, paths: readonly string[]): Promise<string[]> {
  const suspects = paths.filter((path) => !ownerRuns(path));
  const errors = await mapAtOnce(suspects, PROBES_AT_ONCE, connectionError);
  return suspects.filter((path, index) => provesDead(runtime, path, errors[index]));
}

/** Sockets in the folder that are old enough to have been listed by now. */
export function oldSockets(runtime: Runtime, folder: string): string[] {
  if (runtime.platform === "win32") return [];
  const madeAt = (path: string): number => lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
  return readdirSync(folder)
    .filter((name) => SOCKET_NAME.test(name))
    .map((name) => join(folder, name))
    .filter((path) => runtime.now() - madeAt(path) > UNLISTED_GRACE_MS);
}

/** Removes only what is a socket and has one of our names, whatever the ledger says. */
export function removeSocket(path: string): void {
  const ours = SOCKET_NAME.test(basename(path)) && lstatSync(path, { throwIfNoEntry: false })?.isSocket();
  if (ours) rmSync(path, { force: true });
}

function ownerRuns(path: string): boolean {
  const pid = Number(SOCKET_NAME.exec(basename(path))?.[1]);
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

function connectionError(path: string): Promise<unknown> {
  return new Promise((done) => {
    const socket = connect(path, () => {
      socket.destroy();
      done(undefined);
    }).on("error", done);
  });
}
