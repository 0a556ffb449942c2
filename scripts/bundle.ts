// Bundles the entry points into dist/.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build, type Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { digest } from "../src/base/ids.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");

const ENTRY_POINTS: Record<string, string> = {
  index: "src/index.ts",
  launch: "src/cli/launch.ts",
  opencode: "src/hosts/opencode/extension/plugin.ts",
  pi: "src/hosts/pi/extension/extension.ts",
};

/** Native accelerators that the inlined packages try to load and work without. */
const ACCELERATORS = ["bufferutil", "utf-8-validate", "msgpackr-extract"];

/** The sandbox takes `IntercomError` from the library's bundle, so that `instanceof` holds for its errors too. */
const SHARE_LIBRARY: Plugin = {
  name: "share-library",
  setup: ({ onResolve }) => onResolve({ filter: /^\.\.\/index\.ts$/ }, () => ({ path: "./index.js", external: true })),
};

/**
 * Only what users install stays outside the bundles. Any other package is a development dependency and is inlined.
 * That is for one that most commands load, because loading it file by file would take longer than the command, and for
 * one that a process may first need long after its start, when an upgrade may have removed it.
 */
const installed = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies });

rmSync(dist, { recursive: true, force: true });
const common = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node20.19",
  external: [...installed, ...ACCELERATORS],
  // Its main file finds the rest at run time, which a bundler can't follow.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  metafile: true,
  logLevel: "warning",
} as const satisfies BuildOptions;

// Each entry point is one file, with no chunks to load later, so that an upgrade can replace dist/ under a running
// process. A module in it is still evaluated only when it is imported.
const modules = {
  ...common,
  outdir: dist,
  format: "esm",
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
} as const satisfies BuildOptions;
const library = await build({ ...modules, entryPoints: ENTRY_POINTS });
const testing = await build({ ...modules, entryPoints: { testing: "src/sandbox/index.ts" }, plugins: [SHARE_LIBRARY] });

// Each of these is bundled as one function, so that src/cli/bin.ts can compile it with V8's code cache. An agent waits
// for a hook after each tool call, so the hook has a file of its own, which no new command makes larger.
const COMMAND_LINE = { command: "src/cli/main.ts", hook: "src/cli/hook-main.ts" };
const command = await build({
  ...common,
  entryPoints: COMMAND_LINE,
  outdir: dist,
  format: "cjs",
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "__url" },
  banner: { js: '(function (require, __url) { "use strict"; const module = {};' },
  footer: { js: "return module.exports; })" },
  minify: true,
  lineLimit: 160,
  legalComments: "none",
});
const commandLine = Object.keys(COMMAND_LINE)
  .map((name) => readFileSync(join(dist, `${name}.js`), "utf8"))
  .join("");

// One other character would make Node decode the whole bundle, and hold it at two bytes a character, in every command.
const [other] = /.{0,40}\P{ASCII}/u.exec(commandLine) ?? [];
if (other)
  throw new Error(`The command line's bundle must be ASCII. Use a \\u escape in this regular expression: ${other}`);

// The loader needs only built-in modules, and gets them with `getBuiltinModule`. An `import` would also evaluate their
// lazy exports, such as Node's streams.
await build({
  ...common,
  entryPoints: ["src/cli/bin.ts"],
  outfile: join(dist, "cli.js"),
  format: "cjs",
  banner: { js: "const require = process.getBuiltinModule, __url = import.meta.url;" },
  define: {
    "import.meta.url": "__url",
    BUILD: JSON.stringify(digest(commandLine)),
  },
});

const inputs = [library, testing, command].flatMap(({ metafile }) => Object.keys(metafile.inputs));
writeFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), inlinedLicences(inputs));

function inlinedLicences(inputs: readonly string[]): string {
  const folders = inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
  return [...new Set(folders)]
    .sort()
    .map((folder) => `${folder.replace(/^.*node_modules\//, "")}\n\n${licenceIn(join(root, folder))}`)
    .join("\n\n---\n\n");
}

/** A package that names the MIT licence and its author, and ships no text, gets the standard one. */
function licenceIn(folder: string): string {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  if (file !== undefined) return readFileSync(join(folder, file), "utf8");
  const { license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  if (license !== "MIT" || typeof author !== "string")
    throw new Error(`${folder} has no licence, so it can't be inlined.`);
  return readFileSync(join(root, "LICENSE"), "utf8").replace(/^Copyright .*$/m, `Copyright (c) ${author}`);
}
