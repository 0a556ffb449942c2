import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Runtime } from "../base/runtime.ts";
import { ledgerPath, stateDirOf } from "../ledger/place.ts";

/** V8's compiled code for one command. It holds none of the user's data, and may be deleted at any time. */
export interface CodeCache {
  read(): Buffer | undefined;
  write(compile: () => Buffer): void;
}

/** The commands that are given often enough to deserve a cache. Each has its own, with only the code that it runs. */
const CACHED_COMMANDS = [
  "hook",
  "send",
  "ask",
  "reply",
  "inbox",
  "wait",
  "report",
  "handoff",
  "status",
  "tab",
  "worker",
  "monitor",
  "remote",
];

const SEAL_BYTES = 64;

/**
 * The cache of the command that the arguments name, if it has one. It is kept beside the ledger, and written only once
 * a ledger exists, so that a sandbox leaves nothing behind.
 */
export function codeCacheFor(runtime: Runtime, args: readonly string[], build: string): CodeCache | undefined {
  const command = commandOf(args);
  // A cache filled by a request for help would lack the command's own code.
  const wantsHelp = args.includes("--help") || args.includes("-h");
  if (!CACHED_COMMANDS.includes(command) || wantsHelp || runtime.env.NODE_DISABLE_COMPILE_CACHE) return undefined;
  const stateDir = stateDirOf(runtime);
  const path = join(stateDir, "code", `${command}-${process.version}-${process.arch}`);
  return {
    read: () => read(runtime, path, build),
    write: (compile) => existsSync(ledgerPath(stateDir)) && write(runtime, path, build, compile),
  };
}

/** The first word that is neither a flag nor a global flag's value. The real parser is not loaded yet. */
function commandOf(args: readonly string[]): string {
  return args.find((word, at) => word[0] !== "-" && !/^--(root|socket|session)$/.test(args[at - 1] ?? "")) ?? "";
}

/**
 * V8 doesn't check cached code, and crashes on a damaged block. So the file holds the code twice, and the copies must
 * be equal. Comparing them takes less time than loading a module that computes a checksum.
 */
function read(runtime: Runtime, path: string, build: string): Buffer | undefined {
  try {
    const { uid, mode } = statSync(path);
    if (runtime.uid !== undefined && (uid !== runtime.uid || mode & 0o022)) return undefined;
    const bytes = readFileSync(path);
    const code = bytes.subarray(0, (bytes.length - SEAL_BYTES) / 2);
    const copy = bytes.subarray(code.length, -SEAL_BYTES);
    return sealOf(build, code).equals(bytes.subarray(-SEAL_BYTES)) && code.equals(copy) ? code : undefined;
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
      writeFileSync(draft, Buffer.concat([code, code, sealOf(build, code)]), { mode: 0o600, flag: "wx", flush: true });
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch {
    // Without a cache the next command is only slower.
  }
}

/**
 * The last bytes of the file. They name the build, because V8 accepts cached code for any source of the same length.
 * They also give the code's length, which shows that the file is complete.
 */
function sealOf(build: string, code: Buffer): Buffer {
  return Buffer.from(`${build} ${code.length}`.padEnd(SEAL_BYTES));
}
