import * as z from "zod/mini";
import { IntercomError } from "../base/errors.ts";

/** A schema for each field of an input. */
export type Fields<Input> = { readonly [Key in keyof Input]-?: z.ZodMiniType<Input[Key]> };

export const text = z.string();
export const optionalText = z.optional(text);
export const onOff = z.optional(z.boolean());
export const list = z.optional(z.readonly(z.array(text)));
/** The maximum is about the longest time that a timer can be set for. */
export const seconds = z.optional(z.number().check(z.minimum(0), z.maximum(2_000_000)));
/** A commit's id, or its first seven digits or more. */
export const commitId = z.optional(text.check(z.regex(/^[0-9a-f]{7,64}$/)));
export const count = z.optional(z.int().check(z.minimum(1)));

const schemas = new WeakMap<object, z.ZodMiniObject>();

/** The schema of a whole input. It is built at its first use, as a command needs only one. */
export function schemaOf(fields: Readonly<Record<string, z.ZodMiniType>>): z.ZodMiniObject {
  const schema = schemas.get(fields) ?? z.strictObject(fields);
  schemas.set(fields, schema);
  return schema;
}

/** Checks input from outside. `name` is the operation or tool that it is for. */
export function parseInput<Input>(name: string, fields: Fields<Input>, rawInput: unknown): Input {
  const parsed = schemaOf(fields).safeParse(rawInput ?? {});
  if (parsed.success) return parsed.data as Input;
  const faults = parsed.error.issues.map((issue) => {
    const field = issue.path.join(".") || "the input";
    if (issue.code === "unrecognized_keys") return `${issue.keys.join(", ")} is not one of its fields`;
    if (issue.code === "invalid_value") return `${field} must be one of ${issue.values.join(", ")}`;
    if (issue.code === "invalid_type") return `${field} must be of type ${issue.expected}`;
    if (issue.code === "too_small") return `${field} must be at least ${issue.minimum}`;
    return issue.code === "too_big" ? `${field} must be at most ${issue.maximum}` : `${field} is not valid`;
  });
  throw new IntercomError("invalid_input", `Bad input for ${name}: ${faults.join("; ")}.`, {
    hint: "Correct it and try again.",
  });
}
