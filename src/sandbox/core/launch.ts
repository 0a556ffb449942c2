import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { CoreError } from "./errors.ts";

export type Variables = Record<string, string>;

const NOT_INHERITED =
  /^(TERM|TERM_PROGRAM(_VERSION)?|COLORTERM|HC_(TERMINAL_ID|SCOPE|RUNTIME)|SSH_(CONNECTION|CLIENT|TTY))$/;
const DEFAULTS = { TERM: "xterm-256color", COLORTERM: "truecolor", TERM_PROGRAM: "ghostty", LANG: "C.UTF-8" };

/** A program gets core's environment and the run's `env`, never its caller's. */
export function programEnvironment(core: Variables, overlay: Variables): Variables {
  const inherited = Object.entries(core).filter(([name]) => !NOT_INHERITED.test(name));
  const variables: Variables = { ...DEFAULTS, ...Object.fromEntries(inherited), ...overlay };
  if (variables.TERM_PROGRAM !== "herdr") return variables;
  const { TERM_PROGRAM_VERSION: _dropped, ...rest } = variables;
  return { ...rest, TERM_PROGRAM: "ghostty" };
}

/** The PTY library reports a failed start only as an exit code, so this checks first, to refuse as core would. */
export function assertRunnable(argv: readonly string[], cwd: string, variables: Variables): void {
  const [program = ""] = argv;
  if ([...argv, cwd, ...Object.entries(variables).flat()].some((text) => text.includes("\0"))) {
    throw new CoreError("spawn_failed", "nul byte found in provided data");
  }
  if (!canEnter(cwd, "isDirectory")) throw new CoreError("spawn_failed", `cannot enter ${cwd}`);
  const folders = program.includes("/") ? [""] : (variables.PATH ?? "/usr/bin:/bin").split(delimiter);
  if (!folders.some((folder) => canEnter(resolve(cwd, folder, program), "isFile"))) {
    throw new CoreError("spawn_failed", `cannot run ${program}: no such program`);
  }
}

function canEnter(path: string, kind: "isFile" | "isDirectory"): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path)[kind]();
  } catch {
    return false;
  }
}
