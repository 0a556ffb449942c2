import * as z from "zod/mini";
import type { Context } from "../team/context.ts";
import type { AuditEntry } from "../team/log.ts";

/** Every result names the team that it is about. */
export type Rooted<Result> = Result & { readonly root: string };

/** One thing that Intercom does. The command line, the library and the agents' tools are all made from these. */
export interface Operation<Input, Result> {
  readonly name: string;
  readonly input: z.ZodMiniType<Input>;
  /** `lead` is the coordinator or a person: anyone but the team's workers. */
  readonly access: "anyone" | "lead" | "worker";
  /** `mail` needs no core once the caller is known, and is in the log by itself, so only its refusals are added. */
  readonly effect: "reads" | "mail" | "acts";
  /** What the log says of it. An operation on several targets has none, and logs each. */
  audit?(input: Input): Omit<AuditEntry, "action">;
  run(context: Context, input: Input): Promise<Result>;
  /** For people and models. Front ends make it printable. */
  render(result: Rooted<Result>): string;
}

export function defineOperation<Input, Result>(operation: Operation<Input, Result>): Operation<Input, Result> {
  return operation;
}

export const optionalText = z.optional(z.string());
export const flag = z.optional(z.boolean());
export const list = z.optional(z.readonly(z.array(z.string())));
/** At most what a timer can hold. */
export const seconds = z.optional(z.number().check(z.minimum(0), z.maximum(2_000_000)));
export const count = z.optional(z.int().check(z.minimum(1)));

/** The names of the flags that are set, for the log. */
export function flagsSet(flags: Readonly<Record<string, boolean | undefined>>): string[] {
  return Object.keys(flags).filter((name) => flags[name]);
}

export function closeOverrides(flags: { readonly noHandoff?: boolean; readonly ignore?: readonly string[] }): string[] {
  return [...flagsSet({ "--no-handoff": flags.noHandoff }), ...(flags.ignore ?? []).map((what) => `--ignore ${what}`)];
}
