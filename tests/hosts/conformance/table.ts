// The tables of docs/agents.md. Where agents differ, a test expects what the table says, so a wrong cell fails it.
import { readFileSync } from "node:fs";
import { packagePath } from "../../../src/base/package.ts";
import { hostOf } from "../../../src/hosts/registry.ts";
import type { Host } from "../agents.ts";

const cellsOf = (line: string) =>
  line
    .split("|")
    .slice(1, -1)
    .map((cell) => cell.replace(/\*\*|\[|\]\(.*?\)/g, "").trim());

const TABLES = (readFileSync(packagePath("docs", "agents.md"), "utf8").match(/(^\|.*\n)+/gm) ?? []).map((table) =>
  table.trimEnd().split("\n").map(cellsOf),
);

export function documented(row: string, host: Host) {
  const [heading, ...rows] = TABLES.find((table) => table.some(([name]) => name === row)) ?? [];
  const cell = rows.find(([name]) => name === row)?.[heading.indexOf(hostOf(host).title)];
  if (!cell) throw new Error(`docs/agents.md says nothing of "${row}" for ${host}.`);
  return cell;
}

/** For a row whose cells begin with "Yes" or "No". */
export function promised(row: string, host: Host) {
  const [, answer] = /^(Yes|No)\b/.exec(documented(row, host)) ?? [];
  if (!answer) throw new Error(`"${row}" in docs/agents.md says neither yes nor no for ${host}.`);
  return answer === "Yes";
}
