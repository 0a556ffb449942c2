import * as z from "zod/mini";

const DIGITS = "0123456789bcdfghjkmnpqrstvwxyz";
const ADDRESS = /^t[1-9][0-9bcdfghjkmnpqrstvwxyz]*$/;

/** Whether this is a local terminal's address. Terminals of other machines are spelt `machine/t7`. */
export function isAddress(text: string): boolean {
  return ADDRESS.test(text);
}

/** An address's place in core's counter: `t9` is 9, `t19` is 19, `t1b` is 20, `t100` is 280. NaN if it isn't local. */
export function addressCounter(address: string): number {
  if (!isAddress(address)) return Number.NaN;
  const tail = [...address.slice(2)];
  const place = tail.reduce((sum, digit) => sum * DIGITS.length + DIGITS.indexOf(digit), Number(address[1]) - 1);
  // Before it come 9 addresses without a tail, 9 * 30 with a tail of one digit, and so on.
  const shorter = (9 * (DIGITS.length ** tail.length - 1)) / (DIGITS.length - 1);
  return shorter + place + 1;
}

export interface TerminalStatus {
  /** `idle`, `working`, `done`, `blocked` or `error`. */
  readonly state: string;
  /** What a blocked program waits for: `permission`, `question` or `auth`. */
  readonly kind?: string | null | undefined;
  readonly progress?: number | null | undefined;
  readonly app?: string | undefined;
  readonly title?: string | undefined;
  readonly msg?: string | undefined;
}

export interface Foreground {
  readonly pid: number;
  readonly name: string;
  readonly argv: readonly string[];
  readonly cwd: string;
}

/** Core's record of a terminal, with core's field names. */
export interface Terminal {
  readonly address: string;
  readonly created_ms: number;
  /** A state that a later core adds counts as live, so that nothing is taken for finished without proof. */
  readonly state: "live" | "finished";
  /** It stays set after the finish. A live terminal without one has no program. */
  readonly pid: number | null;
  readonly parent: string | null;
  readonly name: string | null;
  readonly labels: Readonly<Record<string, string>>;
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly keep: boolean;
  readonly status: TerminalStatus | null;
  /** What parts of the program report, by their ids. */
  readonly records?: Readonly<Record<string, TerminalStatus>> | undefined;
  readonly status_ms: number | null;
  readonly turn: number;
  readonly reported: boolean;
  readonly exit_code: number | null;
  readonly signal: number | null;
  readonly reason: string | null;
  readonly finished_ms: number | null;
  readonly foreground: Foreground | null;
}

/**
 * The status that counts. A program waits for a person if any part of it does: Codex reports its start-up dialogs
 * only as parts, and `id` then names the part.
 */
export function statusOf({ status, records = {} }: Terminal): (TerminalStatus & { readonly id?: string }) | null {
  const [id, part] = Object.entries(records).find(([, { state }]) => state === "blocked") ?? [];
  return part && status?.state !== "blocked" ? { ...part, id } : status;
}

function orNull<T>(schema: z.ZodMiniType<T>): z.ZodMiniType<T | null> {
  return z._default(z.nullable(schema), null);
}

const statusSchema = z.object({
  state: z.string(),
  kind: z.nullish(z.string()),
  progress: z.nullish(z.number()),
  app: z.optional(z.string()),
  title: z.optional(z.string()),
  msg: z.optional(z.string()),
});

export const terminalFields = {
  address: z.string().check(z.minLength(1)),
  created_ms: z.number(),
  state: z.pipe(
    z.string(),
    z.transform((state): Terminal["state"] => (state === "finished" ? "finished" : "live")),
  ),
  pid: orNull(z.number()),
  parent: orNull(z.string()),
  name: orNull(z.string()),
  labels: z.record(z.string(), z.string()),
  argv: z.array(z.string()),
  cwd: z.string(),
  keep: z._default(z.boolean(), false),
  status: orNull(statusSchema),
  records: z.optional(z.record(z.string(), statusSchema)),
  status_ms: orNull(z.number()),
  turn: z._default(z.number(), 0),
  reported: z._default(z.boolean(), false),
  exit_code: orNull(z.number()),
  signal: orNull(z.number()),
  reason: orNull(z.string()),
  finished_ms: orNull(z.number()),
  foreground: orNull(z.object({ pid: z.number(), name: z.string(), argv: z.array(z.string()), cwd: z.string() })),
};

export const terminalSchema: z.ZodMiniType<Terminal> = z.object(terminalFields);
