import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import manifest from "./package.json" with { type: "json" };

const here = import.meta.dirname;

function installedVersion(name: string) {
  const path = join(here, "node_modules", name, "package.json");
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).version : undefined;
}

/** The two agents take about 700 MB, so they are installed only when these tests run. */
export default function install() {
  if (Object.entries(manifest.dependencies).every(([name, version]) => installedVersion(name) === version)) return;
  execFileSync("npm", ["ci", "--prefix", here, "--no-audit", "--no-fund"], { cwd: here, stdio: "inherit" });
}
