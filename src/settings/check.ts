import { distance } from "fastest-levenshtein";
import * as z from "zod/mini";
import type { IntercomError } from "../base/errors.ts";
import type { Hint } from "../base/next-step.ts";
import { shorten } from "../base/text.ts";
import { faultAt, type KeyPath, type Parsed } from "./source.ts";

const KINDS: Readonly<Record<string, string>> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
  object: "a set of keys and values",
  record: "a set of keys and values",
  string: "text",
};

/** Validates a file, and names its first fault with the place and the nearest valid key or value. */
export function checkFile<T>(parsed: Parsed, schema: z.ZodMiniType<T>): T {
  const result = z.safeParse(schema, parsed.value === undefined ? {} : parsed.value, {
    error: defaultHint,
    reportInput: true,
  });
  if (result.success) return result.data;
  const { issues } = result.error;
  // A misspelt key also makes the right one missing, and the misspelling is the cause.
  const first = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
  throw first ? explain(parsed, first) : result.error;
}

/**
 * An object that refuses unknown keys. `hints` answers the keys that people are likely to try,
 * and any other is answered with the nearest valid one.
 */
export function section<Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
  hints: Readonly<Record<string, string>> = {},
): z.ZodMiniObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => {
      const key = issue.code === "unrecognized_keys" ? issue.keys[0] : undefined;
      if (key === undefined) return undefined;
      return Object.hasOwn(hints, key) ? hints[key] : suggest(key, Object.keys(shape));
    },
  });
}

/** A hint that lists the choices, led by the nearest where one is near. */
function suggest(given: string, choices: readonly string[]): string {
  const wanted = shorten(given, 80).toLowerCase();
  const gap = (choice: string): number => distance(wanted, choice.toLowerCase());
  const isNear = (choice: string): boolean =>
    gap(choice) <= Math.max(choice.length > 3 ? 2 : 1, choice.length / 2) || wanted.startsWith(choice.toLowerCase());
  const nearest = choices.filter(isNear).sort((a, b) => gap(a) - gap(b))[0];
  const listed = choices.filter((choice) => choice !== "$schema").join(", ");
  return `${nearest === undefined ? "" : `Did you mean "${nearest}"? `}Valid here: ${listed}.`;
}

/** An issue's message serves as the error's hint. */
function defaultHint(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case "invalid_value":
      return suggest(typeof issue.input === "string" ? issue.input : "", issue.values.map(String));
    case "invalid_type": {
      const quotable = issue.expected === "string" && ["number", "boolean"].includes(typeof issue.input);
      return quotable ? "Put it in quotes." : `Give ${KINDS[issue.expected] ?? issue.expected}.`;
    }
    case "too_small":
      return issue.origin === "number" ? `Give ${issue.minimum} or more.` : "Give some text.";
    case "too_big":
      return `Give at most ${issue.maximum}${issue.origin === "string" ? " characters" : ""}.`;
    default:
      return "Correct the value.";
  }
}

function explain(parsed: Parsed, issue: z.core.$ZodIssue): IntercomError {
  const { path, message, input } = issue;
  if (issue.code === "unrecognized_keys") {
    const key = [...path, issue.keys[0] ?? ""];
    return faultIn(parsed, key, `${nameOf(key)} is not a valid key.`, message, "key");
  }
  const problem = input === undefined ? "is missing" : `can't be ${show(input)}`;
  return faultIn(parsed, path, `${nameOf(path)} ${problem}.`, message);
}

/** An error placed at `path`, or at the nearest part around it that the file spells out. */
export function faultIn(
  parsed: Parsed,
  path: KeyPath,
  problem: string,
  hint: Hint | string,
  part: "key" | "value" = "value",
): IntercomError {
  const offset = parsed.offsetOf(path, part);
  if (offset === undefined && path.length > 0) return faultIn(parsed, path.slice(0, -1), problem, hint);
  return faultAt(parsed.source, offset ?? 0, problem, hint);
}

function nameOf(path: KeyPath): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${shorten(String(step), 64)}`));
  return steps.join("").replace(/^\./, "") || "the file";
}

function show(value: unknown): string {
  if (value === null || value === "") return "empty";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a set of keys and values";
  return typeof value === "string" ? JSON.stringify(shorten(value, 60)) : String(value);
}
