import * as z from "zod/mini";
import { CoreError } from "./errors.ts";

const text = z.nullish(z.string());
const flag = z._default(z.boolean(), false);
const strings = z._default(z.array(z.string()), []);
const map = z._default(z.record(z.string(), z.string()), {});
const count = z.int().check(z.minimum(0));
const cells = z.int().check(z.minimum(1), z.maximum(65_535));
const timeout = z.nullish(z.number());
const target = { terminal: z.string(), caller: text };

/** Each method's parameters. Unknown ones are ignored. Null is refused for a boolean, a map or an array. */
export const PARAMS = {
  hello: z.object({ generation: z.nullish(count), framed: flag }),
  run: z.object({
    argv: strings,
    line: text,
    cwd: text,
    env: map,
    labels: map,
    name: text,
    parent: text,
    caller: text,
    no_parent: flag,
    outlive_parent: flag,
    die_with_parent: flag,
    no_notify: flag,
    keep: flag,
    rm: flag,
    size: z.nullish(z.object({ cols: cells, rows: cells })),
    wait: flag,
    timeout,
    on: text,
  }),
  list: z.object({ all: flag, labels: map }),
  target: z.object(target),
  keep: z.object({ terminal: z.string(), keep: z.boolean() }),
  label: z.object({ terminal: z.string(), labels: z.record(z.string(), z.string()) }),
  read: z.object({ ...target, lines: z._default(count, 0) }),
  send: z.object({
    ...target,
    text: z.string(),
    force: flag,
    if: z.nullish(z.enum(["idle", "working"])),
    wait: flag,
    timeout,
  }),
  wait: z.object({ terminal: text, caller: text, output: text, children: z.nullish(z.enum(["any", "all"])), timeout }),
  keys: z.object({ ...target, keys: z.array(z.string()) }),
  interrupt: z.object({ terminal: z.string(), timeout }),
  docGet: z.object({ name: z.string(), on: text }),
  docSet: z.object({ name: z.string(), on: text, version: count, value: z.unknown() }),
  exec: z.object({ argv: strings, line: text, cwd: text, env: map, input: text, timeout, on: text }),
  machine: z.object({ machine: z.string() }),
  renameMachine: z.object({ machine: z.string(), new_name: z.string() }),
  subscribe: z.object({ terminal: text, children_of: text, labels: map }),
};

export type Params<Name extends keyof typeof PARAMS> = z.output<(typeof PARAMS)[Name]>;

export function readParams<T>(schema: z.ZodMiniType<T>, params: unknown): T {
  const parsed = schema.safeParse(params);
  if (parsed.success) return parsed.data;
  throw new CoreError("invalid_params", `invalid params: ${parsed.error.issues[0]?.path.join(".")}`);
}
