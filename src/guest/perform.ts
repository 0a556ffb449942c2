// Runs a request's action. A change is stored under its id before it begins, and its outcome when it has ended.

import * as z from "zod/mini";
import { cancelled, IntercomError, toIntercomError } from "../base/errors.ts";
import { packageVersion } from "../base/package.ts";
import { newClaim } from "../ledger/claims.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { ActionName } from "../remote/actions.ts";
import { ACTIONS } from "../remote/actions.ts";
import { toFailure } from "../remote/failures.ts";
import type { Exchange, Outcome } from "../remote/protocol.ts";
import { outcomeSchema } from "../remote/protocol.ts";
import { reportingChanges } from "../team/changes.ts";
import type { Context } from "../team/context.ts";

/** Home can't signal this process, so a change looks this often whether it has been called off. */
const CALLED_OFF_POLL_MS = 100;
const KEPT_MS = 30 * 86_400_000;

export async function perform(context: Context, { action, input, call: id }: Exchange): Promise<Outcome> {
  const { ledger, runtime } = context;
  if (id === null) return attempt(context, action, input);

  const workerId = z.object({ worker: z.string() }).safeParse(input).data?.worker ?? null;
  const call = { id, workerId, atMs: runtime.now(), runner: newClaim(runtime), calledOff: false, outcome: null };
  const earlier = ledger.durably(() => {
    const found = ledger.homeCalls.find(id);
    if (found) return found;
    ledger.homeCalls.remove("atMs < ?", runtime.now() - KEPT_MS);
    ledger.homeCalls.insert(call);
    return undefined;
  });
  if (earlier) return outcomeSchema.safeParse(earlier.outcome).data ?? { failure: toFailure(cancelled()) };

  const calledOff = new AbortController();
  const look = (): void => ifLedgerAllows(() => void (ledger.homeCalls.find(id)?.calledOff && calledOff.abort()));
  const timer = setInterval(look, CALLED_OFF_POLL_MS);
  const outcome = await attempt(context.afresh(calledOff.signal), action, input).finally(() => clearInterval(timer));
  ledger.homeCalls.update(call, { outcome });
  return outcome;
}

async function attempt(context: Context, action: string, input: unknown): Promise<Outcome> {
  try {
    const name = parseRequest(z.enum(Object.keys(ACTIONS) as ActionName[]), action);
    if (name === "sync") return { result: {} };
    const { HANDLERS } = await import("./actions.ts");
    // TypeScript can't tie a handler to the schema that is looked up by the same name.
    const handle = HANDLERS[name] as (context: Context, input: unknown) => Promise<Record<string, unknown>>;
    const checked = parseRequest<unknown>(ACTIONS[name].input, input);
    return {
      result: await reportingChanges(
        () => handle(context, checked),
        () => context,
      ).finally(() => context.disconnect()),
    };
  } catch (error) {
    return { failure: toFailure(toIntercomError(error)) };
  }
}

export function parseRequest<Value>(schema: z.ZodMiniType<Value>, value: unknown): Value {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const at = parsed.error.issues[0]?.path.join(".") || "its top";
  throw new IntercomError(
    "machine_unsupported",
    `Its Intercom, ${packageVersion()}, can't read the request at ${at}.`,
    {
      hint: "Install the same version of herdr-intercom on both machines.",
    },
  );
}
