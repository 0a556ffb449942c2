import * as z from "zod/mini";
import { AGENTS, type Agent } from "../hosts/registry.ts";

/** An optional key, with the description that editors show from the JSON Schema. */
export function setting<Schema extends z.ZodMiniType>(schema: Schema, description: string): z.ZodMiniOptional<Schema> {
  return z.optional(schema).check(z.describe(description));
}

/** One of a few fixed words, in whatever case it was typed. */
export function keyword<Value>(schema: z.ZodMiniType<Value>): z.ZodMiniType<Value> {
  return z.pipe(
    z.transform((value) => (typeof value === "string" ? value.trim().toLowerCase() : value)),
    schema,
  );
}

export const agentName = (): z.ZodMiniType<Agent> => keyword(z.enum(AGENTS));

/** It becomes an argument of the agent, so it must never read as a flag. */
export const modelName = (): z.ZodMiniString<string> =>
  z.string().check(z.regex(/^[A-Za-z0-9][!-~]*$/, "A model's name starts with a letter or digit, and has no spaces."));

const NO_NUL = "Remove the NUL character, which no argument can hold.";

export const argument = (): z.ZodMiniString<string> => z.string().check(z.regex(/^[^\0]*$/, NO_NUL));

const PROGRAM_FIRST = 'Give a list of the program and its arguments, such as ["npm", "run", "lint"].';

export const argv = (): z.ZodMiniType<string[]> =>
  z.array(argument(), PROGRAM_FIRST).check(
    z.minLength(1, PROGRAM_FIRST),
    z.refine(([program]) => program !== "", PROGRAM_FIRST),
  );

const LINE_OR_NULL = "Give a shell line, or null for none.";

/** A blank line would exit 0, and so pass for a check. The limit keeps all of it within a person's view in `trust`. */
export const shellLine = (): z.ZodMiniString<string> =>
  z.string(LINE_OR_NULL).check(
    z.regex(/\S/, LINE_OR_NULL),
    z.refine((line) => !line.includes("\0"), NO_NUL),
    z.maxLength(1000, "Give at most 1000 characters. Put a longer command in a script."),
  );

/** Git's rules for a branch's name, which also keep it from reading as a flag or a revision. */
export const branchName = (): z.ZodMiniString<string> =>
  z
    .string()
    .check(
      z.regex(
        /^(?![-./]|(@|HEAD)$|.*(\.\.|\/[./]|@\{|\.lock(\/|$)|[./]$))[^\0- \x7f~^:?*[\\]{1,255}$/,
        'Give the name of a branch, such as "main".',
      ),
    );

/** A path that can't leave the folder it is resolved from, on any platform. */
export const innerPath = (): z.ZodMiniString<string> =>
  z
    .string()
    .check(
      z.regex(
        /^(?![/\\~]|[A-Za-z]:|(.*[/\\])?\.\.([/\\]|$))[^\0\n]+$/,
        'Give a path inside the project, without "..".',
      ),
    );

const USER_ONLY =
  "Only your own configuration can name a program or its arguments, so that a cloned repository can't run code. Move it to ~/.config/herdr-intercom/config.json.";

/** What a file that comes with a repository is told when it tries to choose a program or its arguments. */
export const NO_PROGRAM = { program: USER_ONLY, args: USER_ONLY, argv: USER_ONLY, command: USER_ONLY } as const;
