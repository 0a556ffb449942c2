import { once } from "node:events";
import { IntercomError } from "../base/errors.ts";
import { findProgram } from "../base/programs.ts";
import type { Runtime } from "../base/runtime.ts";
import type { TerminalRecord } from "./core/record.ts";
import { pathWithIntercom } from "./paths.ts";
import { Pipes, type Stdio } from "./pipes.ts";
import { startSandbox } from "./sandbox.ts";
import type { Sandbox } from "./types.ts";

const WELCOME = `This shell is a coordinator in a private stand-in for herdr. \`exit\` ends it, with all that it started. Try:
  intercom worker start api -- sh
  intercom monitor open
  intercom layout
`;

/** Runs `argv`, or the user's shell, as the program of a placed terminal in a new sandbox. Returns its exit code. */
export async function runInSandbox(
  runtime: Runtime,
  stdio: Stdio,
  argv: readonly string[],
  signal: AbortSignal,
): Promise<number> {
  const program = argv.length > 0 ? argv : [runtime.env.SHELL || "/bin/sh"];
  const sandbox = await startSandbox({ env: runtime.env });
  const pipes = new Pipes(sandbox, runtime);
  try {
    const PATH = pathWithIntercom(sandbox, runtime);
    assertFound({ ...runtime, env: { PATH } }, program[0] ?? "");
    // The program is held back until it has its pane and its output is being relayed.
    // A PTY hangs up once nobody has it open, so an idle process holds it in case every stream is redirected.
    const launcher = `(command -p sleep 2147483647 &); : <${pipes.startFifo}; exec "$@" ${pipes.redirect(stdio)}`;
    const { address } = await sandbox.openTerminal({
      argv: ["/bin/sh", "-c", launcher, "intercom", ...program],
      cwd: runtime.cwd,
      env: { PATH },
      tab: "coordinator",
      keep: false,
    });
    if (argv.length === 0 && stdio.stdin.isTTY && stdio.stderr.isTTY) stdio.stderr.write(WELCOME);
    const detach = attachTerminal(sandbox, address, stdio);
    pipes.releaseProgram();
    await Promise.race([sandbox.finished(address), aborted(signal)]);
    // Killing a terminal that has already finished just returns its record.
    const ended = await sandbox.call<TerminalRecord>("terminal.kill", { terminal: address });
    detach();
    await sandbox.close();
    await Promise.race([pipes.drained(), aborted(signal)]);
    return ended.exit_code ?? 128 + (ended.signal ?? 0);
  } finally {
    pipes.close();
    await sandbox.close();
  }
}

function assertFound(runtime: Runtime, program: string): void {
  if (findProgram(runtime, program)) return;
  throw new IntercomError("program_not_found", `The program "${program}" was not found.`, {
    hint: "Check its spelling and PATH, or give its path.",
  });
}

async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
}

/**
 * Connects the sandbox's terminal to those standard streams that are a real terminal. Returns a function that
 * disconnects them.
 */
function attachTerminal(sandbox: Sandbox, address: string, { stdin, stdout, stderr }: Stdio): () => void {
  const display = [stdout, stderr].find(({ isTTY }) => isTTY);
  const resize = (): void => sandbox.resize(address, display?.columns || 80, display?.rows || 24);
  const type = (keys: string): void => sandbox.type(address, keys);
  const unwatch = sandbox.onOutput(address, (output) => display?.write(output), { mirror: display && stdin.isTTY });
  resize();
  display?.on("resize", resize);
  // A terminal that has hung up fails every call, and its SIGHUP is already ending the sandbox.
  for (const stream of [stdin, display]) if (stream?.isTTY) stream.on("error", () => undefined);
  if (stdin.isTTY) stdin.setRawMode(true).setEncoding("utf8").on("data", type);
  return () => {
    unwatch();
    display?.off("resize", resize);
    if (stdin.isTTY) stdin.off("data", type).setRawMode(false).pause();
  };
}
