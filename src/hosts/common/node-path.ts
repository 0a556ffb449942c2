import { delimiter, isAbsolute, join } from "node:path";
import { isInside, realPathIfExists } from "../../base/paths.ts";
import type { Runtime } from "../../base/runtime.ts";

/** npm's links belong to one project, and fnm's to one shell. */
const SHORT_LIVED = /[/\\](node_modules|fnm_multishells)[/\\]/;

/**
 * The runtime with the path of Node that an agent's settings should name. Node knows only its real path, which an
 * upgrade deletes, as Homebrew's does. A link to it on `PATH` then leads to the new version.
 */
export function withStableNode(runtime: Runtime): Runtime {
  const { env, execPath } = runtime;
  const isShortLived = (path: string): boolean =>
    SHORT_LIVED.test(path) || [runtime.temp, env.XDG_RUNTIME_DIR].some((folder) => folder && isInside(folder, path));
  const link = (env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, "node"))
    .find((path) => path !== execPath && !isShortLived(path) && realPathIfExists(path) === execPath);
  return link ? { ...runtime, execPath: link } : runtime;
}
