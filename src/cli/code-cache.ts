import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Runtime } from "../base/runtime.ts";
import { ledgerPath, stateDirOf } from "../ledger/place.ts";

/** V8's compiled code for one command. It holds none of the user's data, and may be deleted at any time. */
export interface CodeCache {
  read(): Buffer | undefined;
  write(compile: () => Buffer): void;
}

const SEAL_BYTES = 64;

/** It is kept beside the ledger, and only once there is one, so that a sandbox leaves nothing behind. */
export function codeCacheFor(runtime: Runtime, name: string, build: string): CodeCache | undefined {
  if (runtime.env.NODE_DISABLE_COMPILE_CACHE) return undefined;
  const stateDir = stateDirOf(runtime);
  const path = join(stateDir, "code", name);
  return {
    read: () => read(runtime, path, build),
    write: (compile) => existsSync(ledgerPath(stateDir)) && write(runtime, path, build, compile),
  };
}

function read(runtime: Runtime, path: string, build: string): Buffer | undefined {
  try {
    const { uid, mode } = statSync(path);
    if (runtime.uid !== undefined && (uid !== runtime.uid || mode & 0o022)) return undefined;
    const bytes = readFileSync(path);
    const code = bytes.subarray(0, -SEAL_BYTES);
    return sealOf(build, code).equals(bytes.subarray(-SEAL_BYTES)) ? code : undefined;
  } catch {
    return undefined;
  }
}

function write({ pid }: Runtime, path: string, build: string, compile: () => Buffer): void {
  const draft = `${path}.${pid}`;
  try {
    if (!existsSync(dirname(path))) mkdirSync(dirname(path), { mode: 0o700 });
    try {
      const code = compile();
      writeFileSync(draft, Buffer.concat([code, sealOf(build, code)]), { mode: 0o600, flag: "wx", flush: true });
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch {
    // Without a cache the next command is slower, and no less right.
  }
}

/** V8 would take code for any source of the same length, so the last bytes name the build, and show the file whole. */
function sealOf(build: string, code: Buffer): Buffer {
  return Buffer.from(`${build} ${code.length}`.padEnd(SEAL_BYTES));
}
