import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { packagePath } from "../../src/base/package.ts";
import { findProgram } from "../../src/base/programs.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git } from "../support/git.ts";

/** PATH as a user has it: without the development tools that npm puts in front. */
const USER_PATH = (process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.includes("node_modules"));

/** npm hands its own files to a script by these names, so a child finds them in spite of the private home. */
const NPM_SETTINGS = /^npm_config_(userconfig|globalconfig|cache|registry)$/i;

export interface NodeUnderTest {
  readonly program: string;
  readonly version: string;
  /** An environment in which `node` and `npm` run on it. */
  readonly env: Record<string, string>;
}

function nodeAt(program: string): NodeUnderTest {
  const bin = tempFolder();
  symlinkSync(program, join(bin, "node"));
  const inherited = Object.entries(process.env).filter(([name]) => !/^npm_/i.test(name) || NPM_SETTINGS.test(name));
  return {
    program,
    version: execFileSync(program, ["--version"], { encoding: "utf8" }).trim(),
    env: { ...Object.fromEntries(inherited), PATH: [bin, ...USER_PATH].join(delimiter) },
  };
}

/** The Node that the repository pins, on which the tests run. */
export const pinnedNode = () => nodeAt(process.execPath);

export function machineNode() {
  const program = findProgram(currentRuntime({ env: { PATH: USER_PATH.join(delimiter) } }), "node");
  if (program === undefined) throw new Error("There is no node on PATH outside node_modules.");
  return nodeAt(program);
}

/** Runs a program to its end. Unless `mayFail`, a failure throws with all that it printed. */
export function run(cwd: string, env: NodeJS.ProcessEnv, [program, ...args]: string[], { mayFail = false } = {}) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve, reject) => {
    execFile(program, args, { cwd, env, maxBuffer: 2 ** 26 }, (error, stdout, stderr) => {
      if (error && !mayFail) reject(new Error(`${program} ${args.join(" ")}: ${error.code}\n${stdout}\n${stderr}`));
      else resolve({ code: error?.code ?? 0, stdout, stderr });
    }).stdin?.end();
  });
}

export async function packTarball(checkout = packagePath(), env = process.env) {
  const folder = tempFolder();
  await run(checkout, env, ["npm", "pack", "--pack-destination", folder]);
  return join(folder, readdirSync(folder)[0]);
}

/** The checkout as a repository of its own, so that what is not committed yet is tested too. */
export function repositoryUrl() {
  const copy = join(tempFolder(), "intercom");
  mkdirSync(copy);
  const filter = (path: string) => !["node_modules", "dist", ".git"].includes(basename(path));
  cpSync(packagePath(), copy, { recursive: true, filter });
  git(copy, "init");
  commit(copy);
  return `git+${pathToFileURL(copy)}`;
}

/** Installs the package into a new project outside the checkout. */
export function install(node: NodeUnderTest, source: string, ...flags: string[]) {
  const project = writeFiles(tempFolder(), { "package.json": { name: "consumer", private: true, type: "module" } });
  return installInto(project, node, source, ...flags);
}

/** If the project has the package already, npm replaces its files. */
export async function installInto(project: string, { env }: NodeUnderTest, source: string, ...flags: string[]) {
  const options = ["--engine-strict=false", "--prefer-offline", "--no-audit", "--no-fund", ...flags];
  await run(project, env, ["npm", "install", ...options, source]);
  return {
    project,
    installed: join(project, "node_modules", "herdr-intercom"),
    intercom: join(project, "node_modules", ".bin", "intercom"),
  };
}
