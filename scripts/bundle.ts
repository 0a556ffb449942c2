// Bundles the entry points into dist/.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build, type Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { digest } from "../src/base/ids.ts";
import { FREQUENT_COMMANDS } from "../src/cli/frequent.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");

const ENTRY_POINTS: Record<string, string> = {
  index: "src/index.ts",
  launch: "src/cli/launch.ts",
  pi: "src/pi/extension.ts",
  testing: "src/sandbox/index.ts",
};

/** Native accelerators that the inlined packages try to load and work without. */
const ACCELERATORS = ["bufferutil", "utf-8-validate", "msgpackr-extract"];

/**
 * Only what users install stays outside the bundles. A package that most commands load is a development dependency
 * and is inlined, because loading it file by file would take longer than the command. zod is inlined too, and is
 * installed only because the published types refer to it.
 */
const installed = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies });

rmSync(dist, { recursive: true, force: true });
const common = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node20.19",
  external: [...installed.filter((name) => name !== "zod"), ...ACCELERATORS],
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

// The command line is one function, which src/cli/bin.ts compiles through V8's code cache. Its modules are still
// evaluated only when imported.
const commandLine = {
  ...common,
  entryPoints: ["src/cli/main.ts"],
  format: "cjs",
  supported: { "dynamic-import": false },
  // The same clock, without loading all of node:perf_hooks for it.
  define: { "import.meta.url": "__url", "performance.now": "__now" },
  banner: { js: '(function (require, __url) { "use strict"; const module = {}, __now = () => process.uptime() * 1e3;' },
  footer: { js: "return module.exports; })" },
  minify: true,
  lineLimit: 160,
  legalComments: "none",
} satisfies BuildOptions;
const command = await build({ ...commandLine, outfile: join(dist, "command", "all.js") });
for (const name of Object.keys(FREQUENT_COMMANDS)) {
  await build({ ...commandLine, outfile: join(dist, "command", `${name}.js`), plugins: [onlyCommandsOf(name)] });
}

// It imports only built-in modules. A real `import` would evaluate all their lazy exports, such as Node's streams.
await build({
  ...common,
  entryPoints: ["src/cli/bin.ts"],
  outfile: join(dist, "cli.js"),
  format: "cjs",
  banner: { js: "const require = process.getBuiltinModule, __url = import.meta.url;" },
  define: {
    "import.meta.url": "__url",
    BUILD: JSON.stringify(digest(readFileSync(join(dist, "command", "all.js"), "utf8"))),
  },
});

const inputs = [library, command].flatMap(({ metafile }) => Object.keys(metafile.inputs));
writeFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), inlinedLicences(inputs));

/** Leaves out the other commands, which main.ts and program.ts import on demand. */
function onlyCommandsOf(name: string): Plugin {
  const own = name === "hook" ? ["../hook/hook.ts"] : ["./start.ts", `./commands/${name}.ts`];
  return {
    name: "only-own-commands",
    setup: ({ onResolve }) =>
      onResolve({ filter: /\.ts$/ }, ({ kind, importer, path }) =>
        kind === "dynamic-import" && /cli[/\\](main|program)\.ts$/.test(importer) && !own.includes(path)
          ? { external: true }
          : undefined,
      ),
  };
}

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
