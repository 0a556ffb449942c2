// Holds the import order of docs/architecture.md: a folder of src/ imports only from the rows above its own.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

const LAYERS: readonly (readonly string[])[] = [
  ["base"],
  ["process"],
  ["git"],
  ["core-client"],
  ["doc-adapter"],
  ["settings"],
  ["hosts"],
  ["ledger"],
  ["link"],
  ["config"],
  ["team"],
  ["project"],
  ["lifecycle"],
  ["handoff"],
  ["mail"],
  ["recovery/recoverable.ts", "compat/resume.ts"],
  ["worker"],
  ["tasks/change.ts"],
  ["tasks/reports.ts"],
  ["remote"],
  ["worker/up.ts"],
  ["merge"],
  ["tasks"],
  ["compat"],
  ["recovery"],
  ["clean"],
  ["attention"],
  ["status"],
  ["delivery", "guest"],
  ["monitor", "setup"],
  ["api.ts"],
  ["operations"],
  ["index.ts", "tools", "live-check", "monitor/screen"],
  ["sandbox"],
  ["hosts/*/extension", "hook"],
  ["mcp"],
  ["cli"],
];

/** The stand-ins share no code with the client, so that one misreading of core can't pass on both sides. */
const STAND_INS = /^sandbox[/\\](core|app)[/\\]/;

const source = fileURLToPath(new URL("../src", import.meta.url));

/** The part of a host that runs inside its agent is a front end, though it lies in that host's folder. */
const EXTENSION = /^hosts[/\\][^/\\]+[/\\]extension[/\\]/;

/** So is the monitor's screen, whose keys run operations. */
const SCREEN = /^monitor[/\\]screen[/\\]/;

const folderOf = (file: string): string =>
  EXTENSION.test(file) ? "hosts/*/extension" : SCREEN.test(file) ? "monitor/screen" : (file.split(sep)[0] ?? file);
/** A file that has a row of its own ranks there, apart from the rest of its folder. */
const layerOf = (file: string): string => LAYERS.flat().find((name) => join(name) === file) ?? folderOf(file);
const rankOf = (file: string): number => LAYERS.findIndex((row) => row.includes(layerOf(file)));

function importsOf(file: string): string[] {
  const text = readFileSync(join(source, file), "utf8");
  return [...text.matchAll(/(?:from|import)\s*\(?\s*"(\.[^"]+\.ts)"/g)].map(([, target = ""]) =>
    relative(source, join(source, dirname(file), target)),
  );
}

function faultsOf(file: string): string[] {
  if (rankOf(file) < 0) return [`src/${file} is in no layer. Add its folder to scripts/check-layers.ts.`];
  return importsOf(file)
    .filter((target) => layerOf(target) !== layerOf(file))
    .filter((target) => STAND_INS.test(file) || rankOf(target) >= rankOf(file))
    .map((target) => `src/${file} may not import src/${target}.`);
}

const faults = readdirSync(source, { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts"))
  .flatMap(faultsOf);
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
