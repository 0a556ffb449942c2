// The calls that Intercom makes, with core's own names. Core ignores a misspelt parameter, so the types must catch it.
import * as z from "zod/mini";
import { terminalSchema } from "./terminal.ts";

/** The document in which herdr-app keeps its spaces, tabs and panes. */
export const LAYOUT_DOCUMENT = "herdr-app";

/** How long a list waits for other machines. */
export const MACHINE_WAIT_MS = 3000;
/** Core saves its state before it answers most calls, and gives the disk this long. */
const SAVE_MS = 10_000;
/** A run may wait for the process that holds the PTYs, and then 10 s for its program. */
const SPAWN_MS = 20_000;
const KILL_MS = 3000;
/** For history, core scrolls a full-screen program for up to 15 s, and takes up to 10 s to scroll it back. */
const SCROLL_MS = 25_000;

/** The default of core's `machine_timeout`, and what it adds to that for an exec. */
const LINE_MS = 35_000;

export interface Method<Params, Result> {
  readonly result: z.ZodMiniType<Result>;
  /** How long core may need for the work itself. It is added to the deadline. */
  extraMs?(params: Params): number;
  /** Core answers nothing more on a connection after this call, so it is given a connection of its own. */
  readonly endsConnection?: boolean;
}

export type ParamsOf<M> = M extends Method<infer Params, unknown> ? Params : never;
export type ResultOf<M> = M extends { readonly result: z.ZodMiniType<infer Result> } ? Result : never;

type Labels = Readonly<Record<string, string>>;

interface Target {
  readonly terminal: string;
}

interface CalledTarget extends Target {
  readonly caller?: string | undefined;
}

export interface RunParams {
  readonly argv: readonly string[];
  readonly cwd?: string | undefined;
  readonly env?: Labels;
  readonly labels?: Labels;
  readonly name?: string | undefined;
  readonly parent?: string | undefined;
  readonly caller?: string | undefined;
  readonly no_parent?: boolean;
  readonly outlive_parent?: boolean;
  readonly no_notify?: boolean;
  readonly keep?: boolean;
  readonly size?: { readonly cols: number; readonly rows: number };
}

function method<Params>(
  extraMs?: (params: Params) => number,
): <Result>(result: z.ZodMiniType<Result>) => Method<Params, Result> {
  return (result) => ({ result, ...(extraMs && { extraMs }) });
}

const machineSchema = z.object({
  name: z.string(),
  id: z.nullish(z.string()),
  host: z.nullish(z.string()),
  state: z.string(),
  why: z.nullish(z.string()),
});
export type Machine = z.infer<typeof machineSchema>;

export const snapshotSchema = z.object({ seq: z.number(), terminals: z.array(terminalSchema) });

export const QUERIES = {
  /** Only the snapshot that a subscription begins with. To follow the events, see events.ts. */
  "events.subscribe": { ...method<Record<string, never>>()(snapshotSchema), endsConnection: true },
  "terminal.list": method<{ readonly all?: boolean; readonly labels?: Labels }>(() => MACHINE_WAIT_MS + SAVE_MS)(
    z.object({
      terminals: z.array(terminalSchema),
      hidden_finished: z.number(),
      // Core leaves it out when it is empty, although its schema requires it.
      machines: z._default(z.array(machineSchema), () => []),
    }),
  ),
  "terminal.get": method<CalledTarget>(() => SAVE_MS)(terminalSchema),
  "terminal.read": method<CalledTarget & { readonly lines?: number }>(({ lines }) => (lines ? SCROLL_MS : 0) + SAVE_MS)(
    z.object({ text: z.string(), complete: z.boolean(), how: z.string(), why: z.nullish(z.string()) }),
  ),
  "machine.list": method<Record<string, never>>()(z.object({ machines: z.array(machineSchema) })),
  /** The value is exact JSON: see exact-json.ts. */
  "doc.get": method<{ readonly name: string }>()(
    z.object({ value: z.custom<unknown>((value) => value !== undefined), version: z.int() }),
  ),
};

export const MUTATIONS = {
  "terminal.run": method<RunParams>(() => SPAWN_MS + SAVE_MS)(terminalSchema),
  "terminal.kill": method<CalledTarget>(() => KILL_MS + SAVE_MS)(terminalSchema),
  "terminal.rm": method<Target>()(z.object({ removed: z.string() })),
  "terminal.label": method<Target & { readonly labels: Labels }>()(terminalSchema),
  "terminal.keep": method<Target & { readonly keep: boolean }>()(terminalSchema),
  "terminal.interrupt": method<Target & { readonly timeout?: number }>(({ timeout = 10 }) => timeout * 1000)(
    z.object({ key: z.string(), outcome: z.string() }),
  ),
  "doc.set": method<{ readonly name: string; readonly value: unknown; readonly version: number }>()(
    z.object({ version: z.int() }),
  ),
  /** `input` and the two outputs are base64. */
  "machine.exec": method<{
    readonly on: string;
    readonly argv: readonly string[];
    readonly input: string;
    readonly timeout: number;
  }>(({ timeout }) => timeout * 1000 + LINE_MS)(
    z.object({
      code: z.nullish(z.int()),
      signal: z.nullish(z.int()),
      stdout: z.string(),
      stderr: z.string(),
      timed_out: z.boolean(),
    }),
  ),
};

export type Queries = typeof QUERIES;
export type Mutations = typeof MUTATIONS;
