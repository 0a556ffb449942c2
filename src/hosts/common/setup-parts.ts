import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../base/package.ts";
import type { Part } from "../../settings/part.ts";
import type { Source } from "../../settings/source.ts";
import { readTable, removeTable } from "../../settings/toml-edit.ts";
import { pathsOf, runsIntercom } from "./ownership.ts";
import { SERVER_NAME } from "./wiring.ts";

/** The paths that an MCP server's definition relies on, or undefined if the server is not Intercom's. */
export function ownServer(server: unknown): string[] | undefined {
  return runsIntercom(server, "mcp") ? pathsOf(server) : undefined;
}

/** The server in a TOML file's `mcp_servers`. `add` writes the table at that path. */
export function tomlServerPart(path: string, add: (source: Source, at: readonly string[]) => string): Part {
  const at = ["mcp_servers", SERVER_NAME];
  return {
    path,
    what: "the MCP server",
    find: (source) => ownServer(readTable(source, at)),
    isTaken: (source) => readTable(source, at) !== undefined && !ownServer(readTable(source, at)),
    add: (source) => add(source, at),
    remove: (source) => removeTable(source, at),
  };
}

/** A copy of the coordinator's skill in the agent's own folder. */
export function skillPart(home: string): Part {
  const isOurs = ({ text }: Source): boolean => text.includes("intercom_create_worker");
  const original = packagePath("skills", "intercom", "SKILL.md");
  return {
    path: join(home, "skills", SERVER_NAME, "SKILL.md"),
    what: "the skill",
    original,
    find: (source) => (isOurs(source) ? [] : undefined),
    isTaken: (source) => source.text !== "" && !isOurs(source),
    add: () => readFileSync(original, "utf8"),
    // If the user has linked this path to the package's own file, that file must stay.
    remove: ({ path, text }) => (realpathSync(path) === realpathSync(original) ? text : ""),
  };
}
