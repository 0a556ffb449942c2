import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import manifest from "../../package.json" with { type: "json" };
import { IntercomError } from "./errors.ts";

/**
 * A path inside Intercom's own package, whether this module runs from `src/` or bundled in `dist/`. It refuses if the
 * package is gone, since a program that was given the path could only fail.
 */
export function packagePath(...parts: string[]): string {
  const here = dirname(fileURLToPath(import.meta.url));
  const folder = join(here, basename(here) === "dist" ? ".." : "../..");
  if (existsSync(join(folder, "package.json"))) return join(folder, ...parts);
  throw new IntercomError("program_not_found", `Intercom was removed from ${folder} while this program was running.`, {
    hint: "If it is being upgraded, try again in a moment. Otherwise restart this program, to load the Intercom that is installed now.",
  });
}

/** The script behind the `intercom` command. */
export function cliScript(): string {
  return packagePath("dist", "cli.js");
}

/** The version that is running. An upgrade may have installed another since. */
export function packageVersion(): string {
  return manifest.version;
}
