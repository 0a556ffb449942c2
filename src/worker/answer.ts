// A person's answer to a worker's permission dialog. It goes through the worker's adapter, and no key is typed.
import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { statusOf, type Terminal } from "../core-client/terminal.ts";
import type { Answer, SeenDialog } from "../hosts/permission.ts";
import { hostOf } from "../hosts/registry.ts";
import { isClaimLive } from "../ledger/claims.ts";
import type { Offer } from "../ledger/permissions.ts";
import type { Worker } from "../ledger/workers.ts";
import { waitFor } from "../mail/waiting.ts";
import { whyNoPerson } from "../project/person.ts";
import type { Context } from "../team/context.ts";
import { announce, type TeamScope } from "../team/scope.ts";
import { seenNow } from "./remote-state.ts";
import { requireRunning } from "./screen.ts";

const TAKE_MS = 10_000;
/** How long the agent gets to close its dialog. */
const CLOSE_MS = 3000;

/** A request as a person is shown it. */
export interface OpenRequest {
  readonly id: string;
  readonly tool: string;
  /** The tool's whole input. */
  readonly input: unknown;
}

export interface AnsweredRequest {
  readonly name: string;
  readonly answer: Answer;
  readonly request: OpenRequest;
  /** Core has since shown that dialog gone. */
  readonly dialogClosed: boolean;
}

/** The oldest request of the worker's that can still be answered. */
export function openRequestOf(scope: TeamScope, workerId: string, id?: string): OpenRequest | undefined {
  const found = offersOf(scope, workerId).find((each) => (id ?? each.id) === each.id);
  return found && { id: found.id, tool: found.tool, input: JSON.parse(found.input) };
}

/** Oldest first. Another machine shows only the oldest. */
export function offersOf(scope: TeamScope, workerId: string): Offer[] {
  const { ledger, runtime } = scope;
  const worker = ledger.workers.find(workerId);
  if (worker?.remote) return [seenNow(runtime, worker)?.offer ?? []].flat();
  return ledger.permissions
    .of(workerId)
    .flatMap(({ id, tool, input, answer, holder }) =>
      answer === null && isClaimLive(runtime, holder) ? { id, tool, input } : [],
    );
}

/** The whole request. As JSON, no text in it can pass for another part of it. */
export function describeRequest(name: string, { tool, input }: OpenRequest): string {
  return `${name} asks to use ${JSON.stringify(tool)} with:\n${JSON.stringify(input, null, 2)}`;
}

/** Without `shown`, the id of the request that the person has read, this only refuses, and shows that request. */
export async function answerRequest(
  context: Context,
  worker: Worker,
  answer: Answer,
  shown: string | undefined,
  look: (context: Context, worker: Worker) => Promise<SeenDialog> = localDialog,
): Promise<AnsweredRequest> {
  assertPerson(context);
  const { name, id } = worker;
  const { isAtDialog, give } = await look(context, worker);
  const request = isAtDialog ? openRequestOf(context, id, shown) : undefined;
  if (request === undefined) throw shown === undefined ? noRequest(worker, isAtDialog) : gone(worker);
  if (shown === undefined) {
    throw new IntercomError("confirmation_required", describeRequest(name, request), {
      hint: "Give the command without --json, and confirm it.",
      details: { request },
    });
  }
  return { name, answer, request, dialogClosed: await give(request.id, answer) };
}

async function localDialog(context: Context, worker: Worker): Promise<SeenDialog> {
  const before = await requireRunning(context, worker);
  return {
    isAtDialog: statusOf(before)?.state === "blocked",
    give: (id, answer) => handOver(context, worker, id, answer).then(() => awaitClosed(context, before)),
  };
}

/** Returns once the adapter has the answer. However it fails, the answer is not left behind to take effect later. */
async function handOver(context: Context, worker: Worker, id: string, answer: Answer): Promise<void> {
  const { ledger } = context;
  ledger.transaction(() => {
    const asked = ledger.permissions.find(id);
    if (asked?.answer !== null) throw gone(worker);
    ledger.permissions.update(asked, { answer });
    announce(context, worker.id);
  });
  const isSettled = (): true | undefined => ledger.permissions.find(id)?.taken !== false || undefined;
  const waited = waitFor(context.afresh(undefined), { parties: [worker.id], timeoutMs: TAKE_MS }, isSettled);
  const [end] = await Promise.allSettled([waited]);
  const last = ledger.transaction(() => {
    const asked = ledger.permissions.find(id);
    if (asked?.taken) ledger.permissions.remove("id = ?", id);
    else if (asked) ledger.permissions.update(asked, { answer: null });
    return asked;
  });
  if (last?.taken) return;
  if (end.status === "rejected") throw end.reason;
  if (last === undefined) throw gone(worker);
  throw new IntercomError("timeout", `The adapter of ${worker.name} did not take the answer, so it was withdrawn.`, {
    hint: "Answer the dialog in its tab.",
  });
}

async function awaitClosed(context: Context, before: Terminal): Promise<boolean> {
  const hasChanged = (): true | undefined => {
    const now = context.client.watch.terminalsOf(context.team.coreId)?.get(before.address);
    const report = (terminal: Terminal): string => JSON.stringify([terminal.turn, statusOf(terminal)]);
    return (now && report(now) !== report(before)) || undefined;
  };
  const waiting = { parties: [], watchCore: true, timeoutMs: CLOSE_MS };
  return (await waitFor(context.afresh(undefined), waiting, hasChanged)) ?? false;
}

function assertPerson({ runtime, ledger, client }: Context): void {
  const sign = client.options.agent ? "under an agent" : whyNoPerson(runtime, ledger);
  if (sign === undefined) return;
  throw new IntercomError("not_allowed", `Only a person can answer a permission dialog, and this runs ${sign}.`, {
    hint: "Tell the user that the worker is waiting for them.",
  });
}

function noRequest({ name, agent, remote }: Worker, isAtDialog: boolean): IntercomError {
  if (!isAtDialog) {
    return new IntercomError("wrong_state", `${name} is not at a dialog.`, {
      hint: hint`${step("status")} shows its state.`,
    });
  }
  const { answersDialogs, title = "a program" } = hostOf(agent);
  const notOffered = `${remote?.name ?? "its adapter"} has not offered this one`;
  const why = answersDialogs ? notOffered : `Intercom can't answer those of ${title}`;
  return new IntercomError("wrong_state", `${name} is at a dialog, but ${why}.`, {
    hint: hint`Answer it in its tab. ${step("worker read", { name })} shows it.`,
  });
}

function gone({ name }: Worker): IntercomError {
  return new IntercomError("wrong_state", `The request of ${name} that you were shown is no longer open.`, {
    hint: "Nothing was answered. If it has another request, look at that one first.",
  });
}
