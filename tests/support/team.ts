// A team on a sandbox, driven through the shipped command line and the library.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { createIntercom } from "../../src/index.ts";
import { testSandbox } from "./sandbox.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** Starts the command line. `ended` gives its exit code and output, and with `--json` its `result` or `error`. */
export function startCli(args, { env = process.env, cwd = process.cwd(), input = "", wrapper = [] } = {}) {
  const [program, ...words] = [...wrapper, process.execPath, CLI, ...args];
  const child = spawn(program, words, { env, cwd });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  // A command that refuses its input stops reading it.
  child.stdin.on("error", () => undefined).end(input);
  const ended = once(child, "close").then(([code, signal]) => {
    const options = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
    const isJson = options.includes("--json") && signal === null && !args.includes("--follow");
    const { result, error } = isJson ? JSON.parse(output.stdout) : {};
    return { code, signal, ...output, result, error };
  });
  return { child, output, ended };
}

/** Acts from one terminal: `cli` and `ok` run a command with `--json`, `text` without, and `library` is in-process. */
export function actor(sandbox, address, { cwd = sandbox.root, env: extra = {} } = {}) {
  const env = { ...sandbox.environment(address), ...extra };
  const start = (args, options = {}) => startCli(["--json", ...args], { env, cwd, ...options });
  const cli = (...args) => start(args).ended;
  const library = createIntercom({ env, cwd });
  onTestFinished(() => library.close());
  return {
    address,
    env,
    library,
    start,
    cli,
    text: (...args) => startCli(args, { env, cwd }).ended,
    async ok(...args) {
      const { error, result, stderr } = await cli(...args);
      expect({ error, stderr }).toEqual({ error: undefined, stderr: "" });
      return result;
    },
  };
}

/** A sandbox with a placed terminal, `lead`, in a tab of that name. */
export async function testTeam(options = {}) {
  const sandbox = await testSandbox(options);
  const { address } = await sandbox.openTerminal({ tab: "lead" });
  if (options.app !== false) await sandbox.app.sync();
  return { sandbox, lead: actor(sandbox, address) };
}

/** A shell worker that answers each request for its handoff. */
export const OBEDIENT = [
  "sh",
  "-c",
  'while mail=$("$0" "$1" inbox --wait --json); do case $mail in *handoff_request*) "$0" "$1" handoff "all done";; esac; done',
  process.execPath,
  CLI,
];

/** A worker that never reads its mail. */
export const DEAF = ["cat"];
