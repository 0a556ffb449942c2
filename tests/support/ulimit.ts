import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { CLI } from "./team.ts";

/** The argv of a `--json` command under `ulimit`. `feed` is a shell command that gives its standard input. */
export function limitedArgv(limit, args, feed = "true") {
  return ["sh", "-c", `${feed} | (ulimit ${limit} && exec "$@")`, "sh", process.execPath, CLI, "--json", ...args];
}

/** Its exit code and standard error, and its `result` or `error` if it got as far as printing one. */
export async function runLimited(limit, args, { env, cwd, feed }) {
  const [program, ...rest] = limitedArgv(limit, args, feed);
  const child = spawn(program, rest, { env, cwd, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  onTestFinished(() => void (child.exitCode === null && process.kill(-child.pid, "SIGKILL")));
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { code, stderr, ...(stdout && JSON.parse(stdout)) };
}
