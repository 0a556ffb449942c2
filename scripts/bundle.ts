// Bundles the entry points into dist/.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { digest } from "../src/base/ids.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");

const ENTRY_POINTS: Record<string, string> = {
  index: "src/index.ts",
  launch: "src/cli/launch.ts",
  pi: "src/hosts/pi/extension/extension.ts",
  testing: "src/sandbox/index.ts",
};

/** Native accelerators that the inlined packages try to load and work without. */
const ACCELERATORS = ["bufferutil", "utf-8-validate", "msgpackr-extract"];

/**
 * Only what users install stays outside the bundles. A package that most commands load is a development dependency
 * and is inlined, because loading it file by file would take longer than the command.
 */
const installed = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies });

rmSync(dist, { recursive: true, force: true });
const common = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node20.19",
  external: [...installed, ...ACCELERATORS],
  metafile: true,
  logLevel: "warning",
} as const satisfies BuildOptions;

const library = await build({
  ...common,
  entryPoints: ENTRY_POINTS,
  outdir: dist,
  splitting: true,
  format: "esm",
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
});

// The command line is bundled as one function, so that src/cli/bin.ts can compile it with V8's code cache.
// A module in it is still evaluated only when it is imported.
const command = await build({
  ...common,
  entryPoints: ["src/cli/main.ts"],
  outfile: join(dist, "command.js"),
  format: "cjs",
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "__url" },
  banner: { js: '(function (require, __url) { "use strict"; const module = {};' },
  footer: { js: "return module.exports; })" },
  minify: true,
  lineLimit: 160,
  legalComments: "none",
});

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
    BUILD: JSON.stringify(digest(readFileSync(join(dist, "command.js"), "utf8"))),
  },
});

const inputs = [library, command].flatMap(({ metafile }) => Object.keys(metafile.inputs));
writeFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), inlinedLicences(inputs));

function inlinedLicences(inputs: readonly string[]): string {
  const folders = inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
  return [...new Set(folders)]
    .sort()
    .map((folder) => {
      const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
      if (file === undefined) throw new Error(`${folder} has no licence file, so it can't be inlined.`);
      return `${folder.replace(/^.*node_modules\//, "")}\n\n${readFileSync(join(root, folder, file), "utf8")}`;
    })
    .join("\n\n---\n\n");
}
