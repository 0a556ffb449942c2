import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import type { Runtime } from "./runtime.ts";

/**
 * Finds a program's absolute path as a shell would. A name that contains a path is resolved from `cwd`, and any other
 * is looked up on `PATH`.
 */
export function findProgram(runtime: Runtime, program: string, cwd: string = runtime.cwd): string | undefined {
  const { env, platform } = runtime;
  const windows = platform === "win32";
  const folders = hasPath(runtime, program) ? [""] : (env.PATH ?? env.Path)?.split(delimiter);
  const endings = windows ? [...(env.PATHEXT ?? ".EXE;.CMD").split(";"), ""] : [""];
  return folders?.flatMap((folder) => endings.map((ending) => resolve(cwd, folder, program + ending))).find(canRun);
}

/** Whether a program is named by a path, and so is not looked for on `PATH`. */
export function hasPath({ platform }: Runtime, program: string): boolean {
  return program.includes("/") || (platform === "win32" && program.includes("\\"));
}

function canRun(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
