import { join } from "node:path";
import * as z from "zod/mini";
import { IntercomError } from "../base/errors.ts";
import { forPerson, hint } from "../base/next-step.ts";
import { checkFile } from "../settings/check.ts";
import { parseJson } from "../settings/json.ts";
import { readSource } from "../settings/source.ts";

export interface OldAgent {
  readonly sessionId: string;
  readonly name: string;
  readonly coordinator?: boolean;
  readonly description?: string;
  /** Relative to the root. */
  readonly projectDirectory?: string;
  readonly handoff?: { readonly summary: string; readonly updatedAt?: string };
  readonly closeJob?: { readonly state: string };
}

export interface OldConfig {
  readonly agents: readonly OldAgent[];
  readonly monitor?: { readonly autoOpen?: boolean; readonly placement?: string };
  readonly models?: { readonly worker?: { readonly provider: string; readonly model: string } };
}

export function oldConfigPath(root: string): string {
  return join(root, ".pi-intercom", "config.json");
}

/** Reads pi-intercom's roster. The format is another program's, so keys that mean nothing here are passed over. */
export function readOldConfig(root: string): OldConfig {
  const source = readSource(oldConfigPath(root));
  if (source === undefined) {
    throw new IntercomError("not_found", `There is no ${oldConfigPath(root)} to import.`, {
      hint: hint`Run this in the project that pi-intercom ran in${forPerson(", or name it with --root")}.`,
    });
  }
  const text = z.optional(z.string());
  const agent = z.object({
    sessionId: z.string(),
    name: z.string(),
    coordinator: z.optional(z.boolean()),
    description: text,
    projectDirectory: text,
    handoff: z.optional(z.object({ summary: z.string(), updatedAt: text })),
    closeJob: z.optional(z.object({ state: z.string() })),
  });
  const schema = z.object({
    version: z.literal(1, "Only version 1 of pi-intercom's file can be imported."),
    agents: z.array(agent),
    monitor: z.optional(z.object({ autoOpen: z.optional(z.boolean()), placement: text })),
    models: z.optional(z.object({ worker: z.optional(z.object({ provider: z.string(), model: z.string() })) })),
  });
  return checkFile(parseJson(source), schema);
}
