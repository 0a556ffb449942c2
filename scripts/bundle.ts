// Bundles the entry points into dist/.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build, type Metafile } from "esbuild";
import manifest from "../package.json" with { type: "json" };

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");

const ENTRY_POINTS: Record<string, string> = {
  cli: "src/cli/main.ts",
  index: "src/index.ts",
  launch: "src/cli/launch.ts",
  pi: "src/pi/extension.ts",
  testing: "src/sandbox/index.ts",
};

/** Loaded by nearly every command: resolving them file by file would cost more than the command itself. */
const INLINED = new Set(["zod", "commander", "p-retry", "lossless-json", "ws", "msgpackr", "fastest-levenshtein"]);
/** Native accelerators that the inlined packages try to load and work without. */
const ACCELERATORS = ["bufferutil", "utf-8-validate", "msgpackr-extract"];

const installed = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies });

rmSync(dist, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ENTRY_POINTS,
  outdir: dist,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  external: [...installed.filter((name) => !INLINED.has(name)), ...ACCELERATORS],
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});
writeFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), inlinedLicences(metafile));

function inlinedLicences({ inputs }: Metafile): string {
  const folders = Object.keys(inputs).flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
  return [...new Set(folders)]
    .sort()
    .map((folder) => {
      const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
      if (file === undefined) throw new Error(`${folder} has no licence file, so it can't be inlined.`);
      return `${folder.replace(/^.*node_modules\//, "")}\n\n${readFileSync(join(root, folder, file), "utf8")}`;
    })
    .join("\n\n---\n\n");
}
