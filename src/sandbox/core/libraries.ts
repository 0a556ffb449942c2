import type { spawn } from "@lydell/node-pty";
import type { Terminal } from "@xterm/headless";

export interface Libraries {
  readonly spawn: typeof spawn;
  readonly Emulator: typeof Terminal;
}

/** Both are optional dependencies, so nothing loads them before a sandbox starts. */
export async function loadLibraries(): Promise<Libraries> {
  const [pty, xterm] = await Promise.all([import("@lydell/node-pty"), import("@xterm/headless")]);
  return { spawn: pty.default.spawn, Emulator: xterm.default.Terminal };
}
