// What each agent's set-up consists of: one part to a file.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { field } from "../base/loose.ts";
import { packagePath } from "../base/package.ts";
import type { Runtime } from "../base/runtime.ts";
import type { Agent } from "../config/agents.ts";
import { readJson, removeJson, setJson } from "../settings/json-edit.ts";
import { type Part, programsOf } from "../settings/part.ts";
import type { Source } from "../settings/source.ts";
import { readTable, removeTable, setKeys } from "../settings/toml-edit.ts";
import { claudeHome, codexHome, piHome } from "../worker/hosts/homes.ts";
import {
  CODEX_TOOL_LIMITS,
  claudeHooks,
  claudeServer,
  codexHooks,
  codexServer,
  SERVER_NAME,
} from "../worker/hosts/wiring.ts";
import { hooksPart } from "./hooks-part.ts";

const PACKAGE = "herdr-intercom";

export function partsOf(runtime: Runtime, agent: Agent): Part[] {
  switch (agent) {
    case "pi":
      return [piPackagePart(runtime)];
    case "claude": {
      const home = claudeHome(runtime);
      const state = join(runtime.env.CLAUDE_CONFIG_DIR ? home : runtime.home, ".claude.json");
      const hooks = hooksPart(join(home, "settings.json"), claudeHooks(runtime));
      return [claudeServerPart(state, claudeServer(runtime)), hooks, skillPart(home)];
    }
    case "codex": {
      const home = codexHome(runtime);
      const hooks = hooksPart(join(home, "hooks.json"), codexHooks(runtime));
      return [codexServerPart(join(home, "config.toml"), codexServer(runtime)), hooks, skillPart(home)];
    }
  }
}

function claudeServerPart(path: string, server: Record<string, unknown>): Part {
  const at = ["mcpServers", SERVER_NAME];
  const read = (source: Source): unknown => readJson(source, at, "object");
  return {
    path,
    what: "the MCP server",
    find: (source) => ownServer(read(source)),
    isTaken: (source) => read(source) !== undefined && !ownServer(read(source)),
    add: ({ text }) => Object.entries(server).reduce((left, [key, value]) => setJson(left, [...at, key], value), text),
    remove: ({ text }) => removeJson(text, at),
  };
}

function codexServerPart(path: string, server: Record<string, unknown>): Part {
  const at = ["mcp_servers", SERVER_NAME];
  return {
    path,
    what: "the MCP server",
    find: (source) => ownServer(readTable(source, at)),
    isTaken: (source) => readTable(source, at) !== undefined && !ownServer(readTable(source, at)),
    add(source) {
      // The user adds the variables that their workers need.
      const variables = [field(readTable(source, at), "env_vars") ?? [], server.env_vars].flat();
      return Object.entries(CODEX_TOOL_LIMITS).reduce(
        (text, [tool, limits]) => setKeys({ path, text }, [...at, "tools", tool], limits),
        setKeys(source, at, { ...server, env_vars: [...new Set(variables)] }),
      );
    },
    remove: (source) => removeTable(source, at),
  };
}

/** Other products are called Intercom too, and their servers may have the same name. */
function ownServer(server: unknown): string[] | undefined {
  const words = [field(server, "command"), field(server, "args")].flat().join(" ");
  return /(dist[/\\]cli\.js|(^|[ /\\]|herdr-)intercom) mcp$/.test(words) ? programsOf(server) : undefined;
}

function skillPart(home: string): Part {
  const isOurs = ({ text }: Source): boolean => text.includes("intercom_create_worker");
  const original = packagePath("skills", "intercom", "SKILL.md");
  return {
    path: join(home, "skills", SERVER_NAME, "SKILL.md"),
    what: "the skill",
    wholeFile: true,
    find: (source) => (isOurs(source) ? [] : undefined),
    isTaken: (source) => source.text !== "" && !isOurs(source),
    add: () => readFileSync(original, "utf8"),
    // Behind the user's own link to the package stands the original, not a copy.
    remove: ({ path, text }) => (realpathSync(path) === realpathSync(original) ? text : ""),
  };
}

export function piSettingsPath(runtime: Runtime): string {
  return join(piHome(runtime), "settings.json");
}

/** Where each of Pi's packages comes from, in the order of its settings. */
export function piPackages(source: Source): string[] {
  const entries = [readJson(source, ["packages"], "array") ?? []].flat();
  return entries.map((entry) => String(field(entry, "source") ?? entry));
}

/** The entry that `pi install` would make. One that Pi fetched itself counts as ours, and stays as it is. */
function piPackagePart(runtime: Runtime): Part {
  const path = piSettingsPath(runtime);
  const folderOf = (entry: string): string | undefined =>
    /^[a-z]{3,}[:@]/.test(entry)
      ? undefined
      : resolve(
          dirname(path),
          entry.replace(/^~(?=[/\\])/, () => runtime.home),
        );
  const isOurs = (entry: string): boolean =>
    new RegExp(`[:/\\\\]${PACKAGE}(\\.git)?(@.*|/)?$`).test(entry) || packageNameIn(folderOf(entry)) === PACKAGE;
  return {
    path,
    what: "the package",
    find(source) {
      const entry = piPackages(source).find(isOurs);
      return entry === undefined ? undefined : [folderOf(entry) ?? []].flat();
    },
    isTaken: () => false,
    add(source) {
      const entries = piPackages(source);
      const index = entries.findIndex(isOurs);
      const entry = entries[index];
      if (entry === undefined) return setJson(source.text, ["packages", entries.length], packagePath());
      if ((folderOf(entry) ?? packagePath()) === packagePath()) return source.text;
      const filtered = typeof field(readJson(source, ["packages"], "array"), index) === "object";
      return setJson(source.text, ["packages", index, ...(filtered ? ["source"] : [])], packagePath());
    },
    remove: (source) =>
      piPackages(source).reduceRight(
        (text, entry, index) => (isOurs(entry) ? removeJson(text, ["packages", index]) : text),
        source.text,
      ),
  };
}

function packageNameIn(folder: string | undefined): unknown {
  const manifest = folder && join(folder, "package.json");
  if (!manifest || !existsSync(manifest)) return undefined;
  try {
    return field(JSON.parse(readFileSync(manifest, "utf8")), "name");
  } catch {
    // Another package's broken manifest is Pi's to report.
    return undefined;
  }
}
