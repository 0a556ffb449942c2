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

export interface OldModel {
  readonly provider: string;
  readonly model: string;
}

export interface OldConfig {
  readonly agents: readonly OldAgent[];
  readonly monitor?: { readonly autoOpen?: boolean; readonly placement?: string };
  readonly models?: { readonly coordinator?: OldModel; readonly worker?: OldModel };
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
  const text = unlessNull(z.string());
  const agent = z.object({
    sessionId: z.string(),
    name: z.string(),
    coordinator: unlessNull(z.boolean()),
    description: text,
    projectDirectory: text,
    handoff: unlessNull(z.object({ summary: z.string(), updatedAt: text })),
    closeJob: unlessNull(z.object({ state: z.string() })),
  });
  const model = unlessNull(z.object({ provider: z.string(), model: z.string() }));
  const schema = z.object({
    version: z.literal(1, "Only version 1 of pi-intercom's file can be imported."),
    agents: z.array(agent),
    monitor: unlessNull(z.object({ autoOpen: unlessNull(z.boolean()), placement: text })),
    models: unlessNull(z.object({ coordinator: model, worker: model })),
  });
  return checkFile(parseJson(source), schema);
}

/** An optional key, for which null means that it is absent. */
function unlessNull<Value>(schema: z.ZodMiniType<Value>): z.ZodMiniOptional<z.ZodMiniType<Value | undefined>> {
  return z.optional(
    z.pipe(
      z.transform((value): unknown => value ?? undefined),
      z.optional(schema),
    ),
  );
}
