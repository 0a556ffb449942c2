// Finds the changes that would make a tool run code without being asked, once they are in a person's checkout.
import { readdirSync, readlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join, parse, relative, sep } from "node:path";
import { isInside } from "../base/paths.ts";
import type { Runtime } from "../base/runtime.ts";
import { PROJECT_FOLDER } from "../config/config.ts";
import { entries, git, gitFailure, gitResult, withoutHooks } from "../git/git.ts";
import { type Checkout, checkoutOf } from "../git/repository.ts";
import { AGENT_HOSTS } from "../hosts/registry.ts";
import type { ProjectScope } from "./settings.ts";

/** A tool reads these in whichever folder it is started, so they count at any depth. */
const NAMES: readonly string[] = [PROJECT_FOLDER, ".envrc", ...AGENT_HOSTS.flatMap((host) => host.projectSettings)];

/** The system gives up on a chain of links at about this length too. */
const MOST_LINKS = 40;

/**
 * Those of `changedPaths` that a person must see first. The paths are git's, from the top of the repository. Give
 * deleted paths too, and both sides of a rename. Links and git's settings are read from the team's checkout, which
 * is looked up unless it is given.
 */
export async function filesThatRunCode(
  { runtime, team }: Pick<ProjectScope, "runtime" | "team">,
  changedPaths: readonly string[],
  checkout?: Checkout,
): Promise<string[]> {
  if (changedPaths.length === 0) return [];
  const places = (await placesThatRunCode(runtime, team.root, checkout)).map(folded);
  return changedPaths.filter((path) => {
    const changed = folded(path);
    // A change at a place's parent makes that parent a link, a file or a submodule, which replaces all below it.
    return hasName(changed) || places.some((place) => changed.startsWith(place) || place.startsWith(changed));
  });
}

function hasName(foldedPath: string): boolean {
  return NAMES.some((name) => foldedPath.includes(`/${name}/`));
}

/** The hooks' folders, and wherever a link leads from a file that runs code, as paths from the repository's top. */
async function placesThatRunCode(runtime: Runtime, root: string, checkout: Checkout | undefined): Promise<string[]> {
  const { top, repository } = checkout ?? (await checkoutOf(runtime, root));
  const [hooks, links] = await Promise.all([hookFolders(runtime, top), trackedLinks(runtime, top)]);
  const named = [top, root].flatMap((folder) => NAMES.map((name) => join(folder, name)));
  const starts = [...named, ...hooks, join(repository, "hooks")].flatMap((path) => [path, ...childrenOf(path)]);
  const namedLinks = links.filter((link) => hasName(folded(relative(top, link))));
  const places = new Set([...starts, ...namedLinks].flatMap(pathsOnTheWayTo));
  // A set's loop also visits what is added during it, so links inside a linked folder are followed too.
  for (const place of places) {
    const inside = isInside(top, place) ? links.filter((link) => link.startsWith(place + sep)) : [];
    for (const path of inside.flatMap(pathsOnTheWayTo)) places.add(path);
  }
  return [...places].filter((place) => isInside(top, place)).map((place) => relative(top, place));
}

/** Every value counts, as the caller's own `-c core.hooksPath` would hide the one that a person's git uses. */
async function hookFolders(runtime: Runtime, top: string): Promise<string[]> {
  const args = ["config", "-z", "--type=path", "--get-all", "core.hooksPath"];
  const { code, stdout, stderr } = await gitResult(runtime, top, args);
  if (code > 1) throw gitFailure(args, stderr);
  return entries(stdout)
    .map((path) => (isAbsolute(path) ? join(path) : join(top, path)))
    .flatMap((folder) => (basename(folder) === HUSKY_FOLDER ? [folder, dirname(folder)] : folder));
}

/** Husky points git at `.husky/_`, whose hooks run the scripts of the same names in `.husky`. */
const HUSKY_FOLDER = "_";

async function trackedLinks(runtime: Runtime, top: string): Promise<string[]> {
  return entries(await git(withoutHooks(runtime), top, ["ls-files", "--stage", "-z"]))
    .filter((entry) => entry.startsWith("120000 "))
    .map((entry) => join(top, entry.slice(entry.indexOf("\t") + 1)));
}

/** Each link that the system would follow to open `path`, and the path at which it would end. That need not exist. */
function pathsOnTheWayTo(path: string): string[] {
  const links: string[] = [];
  let reached = parse(path).root;
  const ahead = path.slice(reached.length).split(sep);
  for (let name = ahead.shift(); name !== undefined && links.length < MOST_LINKS; name = ahead.shift()) {
    const next = join(reached, name);
    const target = linkTarget(next);
    if (target === undefined) {
      reached = next;
      continue;
    }
    links.push(next);
    const { root } = parse(target);
    ahead.unshift(...target.slice(root.length).split(sep));
    reached = root || reached;
  }
  return links.length < MOST_LINKS ? [...links, reached] : links;
}

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    // It is no link, or is not there.
    return undefined;
  }
}

function childrenOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    // It is a file, or is not there.
    return [];
  }
}

/**
 * A path as the most lenient file system compares it, between slashes: macOS ignores case, composition and some
 * invisible characters, and Windows ignores dots and spaces at a name's end.
 */
function folded(path: string): string {
  const names = path
    .replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, "")
    .toUpperCase()
    .toLowerCase()
    .normalize()
    .split(/[/\\]/)
    .map((name) => name.replace(/(?<![. ])[. ]+$/, ""));
  return ["", ...names.filter((name) => name !== ""), ""].join("/");
}
