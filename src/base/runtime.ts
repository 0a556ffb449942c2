import { homedir, tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";

export type Environment = Readonly<Record<string, string | undefined>>;

/** What Intercom takes from the process that it runs in. Only entry points read Node's globals. */
export interface Runtime {
  readonly env: Environment;
  readonly platform: NodeJS.Platform;
  readonly cwd: string;
  readonly pid: number;
  /** Undefined on Windows. */
  readonly uid: number | undefined;
  /** The absolute path of Node. */
  readonly execPath: string;
  readonly home: string;
  readonly temp: string;
  /** The system's default temporary folder, regardless of `TMPDIR`. */
  readonly systemTemp: string;
  /** Wall-clock milliseconds. */
  readonly now: () => number;
  /** Milliseconds on a clock that is never set, and that all processes share until the machine restarts. */
  readonly steadyNow: () => number;
}

/** For entry points and tests. `home` and `temp` follow an overridden `env`. */
export function currentRuntime(overrides: Partial<Runtime> = {}): Runtime {
  const env = overrides.env ?? process.env;
  return {
    env,
    platform: process.platform,
    cwd: overrides.cwd ?? workingDirectory(env),
    pid: process.pid,
    uid: process.getuid?.(),
    execPath: process.execPath,
    home: env.HOME || homedir(),
    temp: env.TMPDIR || tmpdir(),
    systemTemp: process.platform === "win32" ? tmpdir() : "/tmp",
    now: Date.now,
    steadyNow: () => Number(process.hrtime.bigint() / 1_000_000n),
    ...overrides,
  };
}

function workingDirectory(env: Environment): string {
  try {
    return process.cwd();
  } catch {
    // The folder has been deleted. Return a path that doesn't exist, so that only work that needs the folder fails.
    return `${absolute(env.PWD) ?? "/."} (deleted)`;
  }
}

/** Where programs keep state for this user, by the platform's convention. */
export function stateHome({ env, platform, home }: Runtime): string {
  const windows = platform === "win32" ? env.LOCALAPPDATA : undefined;
  return absolute(env.XDG_STATE_HOME) ?? absolute(windows) ?? join(home, ".local", "state");
}

/** Where programs keep preferences for this user, by the platform's convention. */
export function configHome({ env, platform, home }: Runtime): string {
  const windows = platform === "win32" ? env.APPDATA : undefined;
  return absolute(env.XDG_CONFIG_HOME) ?? absolute(windows) ?? join(home, ".config");
}

function absolute(path: string | undefined): string | undefined {
  return path && isAbsolute(path) ? path : undefined;
}
