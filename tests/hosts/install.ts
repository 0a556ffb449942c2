import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import manifest from "./package.json" with { type: "json" };

const here = import.meta.dirname;
const modules = join(here, "node_modules");

/** These come from their makers' packages for one platform, which have no install script. Grok's would write to the home folder. */
export const UNPACKED = { opencode: join(modules, ".programs", "opencode"), grok: join(modules, ".programs", "grok") };

function installedVersion(name: string) {
  const path = join(modules, name, "package.json");
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).version : undefined;
}

/** The agents take about 1.1 GB, so they are installed only when these tests run. */
export function install() {
  const npm = (...args: string[]) => execFileSync("npm", [...args, "--prefix", here], { cwd: here, stdio: "inherit" });
  if (Object.entries(manifest.dependencies).some(([name, version]) => installedVersion(name) !== version)) {
    npm("ci", "--ignore-scripts", "--no-audit", "--no-fund");
    npm("rebuild", "@anthropic-ai/claude-code");
  }
  mkdirSync(dirname(UNPACKED.grok), { recursive: true });
  if (!existsSync(UNPACKED.opencode))
    symlinkSync(join(modules, "opencode-linux-x64", "bin", "opencode"), UNPACKED.opencode);
  if (existsSync(UNPACKED.grok)) return;
  const packed = readFileSync(join(modules, "@xai-official", "grok-linux-x64", "bin", "grok.br"));
  writeFileSync(`${UNPACKED.grok}.part`, brotliDecompressSync(packed), { mode: 0o755 });
  renameSync(`${UNPACKED.grok}.part`, UNPACKED.grok);
}
