// Runs a program in a process group of its own, none of which outlives this process.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Environment, Runtime } from "../base/runtime.ts";
import { pollUntil } from "../base/wait.ts";
import { groupMembers } from "./group-members.ts";
import { commandOf } from "./tree.ts";

/** How long a process gets to end after SIGTERM, and then to vanish after SIGKILL. */
const GRACE_MS = 2000;

/** The program waits for a line, so that it never runs unguarded. If this process dies first, no line comes. */
const GATE = 'read -r _ && exec "$@" </dev/null';

/**
 * The guard's input ends without a line when this process dies, even by SIGKILL. It then ends the group, and on Linux
 * whatever has the mark in its environment.
 */
const GUARD = `read -r _ && exit
for signal in TERM KILL; do
  kill -s $signal -- "-$1"
  for file in $(grep -lsF -e "$2" /proc/[0-9]*/environ); do file=\${file%/*}; kill -s $signal "\${file##*/}"; done
  [ $signal = KILL ] || sleep 1
done`;

export interface GroupRequest {
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Environment;
  /** A value in `env` that no other process has. It identifies descendants that leave the group. */
  readonly mark: string;
  /** The descriptor for standard output and standard error. There is no standard input. */
  readonly output: number;
}

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

export interface Group {
  /** Settles when the program itself has ended. Its children may still run. */
  readonly exited: Promise<Exit>;
  /** The commands of the processes that still run after up to `waitMs`. */
  remaining(waitMs: number): Promise<string[]>;
  /** Ends every process, and returns the ids of any that could not be ended. It must be called once. */
  end(): Promise<number[]>;
}

export async function startGroup(runtime: Runtime, { argv, cwd, env, mark, output }: GroupRequest): Promise<Group> {
  const program = spawn("/bin/sh", ["-c", GATE, "intercom", ...argv], {
    cwd,
    env,
    detached: true,
    stdio: ["pipe", output, output],
  });
  const exited = new Promise<Exit>((resolve) => program.once("exit", (code, signal) => resolve({ code, signal })));
  const leader = await pidOf(program);
  let guard: ChildProcess;
  try {
    guard = spawn("/bin/sh", ["-c", GUARD, "intercom-guard", String(leader), mark], {
      cwd: "/",
      env: { PATH: `/usr/bin:/bin:${runtime.env.PATH ?? ""}` },
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    await pidOf(guard);
  } catch (error) {
    program.kill("SIGKILL");
    throw error;
  }
  const dismissed = new Promise((resolve) => guard.once("exit", resolve));
  sendLine(program);

  const members = (): number[] => groupMembers(runtime, leader, mark);
  const allEnd = async (waitMs: number, look = members): Promise<boolean> =>
    (await pollUntil(() => look().length === 0 || undefined, waitMs)) ?? false;
  const signalAll = (signal: NodeJS.Signals): number[] => {
    const pids = members();
    for (const pid of pids) send(pid, signal);
    return pids;
  };
  return {
    exited,
    remaining: async (waitMs) => ((await allEnd(waitMs)) ? [] : members().flatMap((pid) => nameOf(runtime, pid) ?? [])),
    async end() {
      try {
        if (signalAll("SIGTERM").length > 0) await allEnd(GRACE_MS);
        // One call reaches the whole group at once, however fast its members fork.
        send(-leader, "SIGKILL");
        return (await allEnd(GRACE_MS, () => signalAll("SIGKILL"))) ? [] : members();
      } finally {
        program.unref();
        sendLine(guard);
        await dismissed;
      }
    },
  };
}

function nameOf(runtime: Runtime, pid: number): string | undefined {
  try {
    return commandOf(runtime, pid);
  } catch {
    // A process that may not be read must still be ended and reported.
    return `process ${pid}`;
  }
}

async function pidOf(child: ChildProcess): Promise<number> {
  await once(child, "spawn");
  if (child.pid === undefined) throw new Error("A process has started without an id.");
  return child.pid;
}

function sendLine(child: ChildProcess): void {
  // If it has been killed meanwhile, its exit says so.
  child.stdin?.on("error", () => undefined).end("\n");
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended, or may not be signalled. The next look at the group shows which.
  }
}
