// Writes the JSON Schemas in schemas/ from the definitions that read the files.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { packagePath } from "../src/base/package.ts";
import { configSchema } from "../src/config/config-schema.ts";
import { teamSchema } from "../src/config/team-file.ts";

const SCHEMAS = [
  { file: "config.schema.json", title: "Intercom: a user's configuration", schema: configSchema("user") },
  { file: "project.schema.json", title: "Intercom: a project's configuration", schema: configSchema("project") },
  { file: "team.schema.json", title: "Intercom: a team file", schema: teamSchema() },
];

const folder = process.argv[2] ?? packagePath("schemas");
mkdirSync(folder, { recursive: true });
for (const { file, title, schema } of SCHEMAS) {
  // Draft 7 is the newest that editors support in full.
  const { $schema, ...body } = z.toJSONSchema(schema, { target: "draft-7" });
  writeFileSync(join(folder, file), `${JSON.stringify({ $schema, title, ...body }, null, 2)}\n`);
}
