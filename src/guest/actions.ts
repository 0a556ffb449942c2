// Does what home asks, with the same functions as a command on this machine.

import { isClaimLive } from "../ledger/claims.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { assertNotFenced, withSlot } from "../lifecycle/fence.ts";
import type { ActionName, InputOf, ResultOfAction } from "../remote/actions.ts";
import { applyReceipt, storeLetter } from "../remote/letters.ts";
import type { Letter } from "../remote/protocol.ts";
import { outcomeSchema } from "../remote/protocol.ts";
import type { Context } from "../team/context.ts";
import type { AuditEntry } from "../team/log.ts";
import { logged } from "../team/log.ts";
import { answerRequest } from "../worker/answer.ts";
import { alreadyClosed, closeRun } from "../worker/close/close.ts";
import { prepareClose } from "../worker/close/steps.ts";
import { interruptWorker } from "../worker/interrupt.ts";
import { listPurge, purgeWorker } from "../worker/purge/purge.ts";
import { renameWorkerTab } from "../worker/rename.ts";
import { readWorker } from "../worker/screen.ts";
import { slotOf } from "../worker/slot.ts";
import { givePiece, haveForHome, packForHome, takePiece } from "./commits.ts";
import { openForHome } from "./open.ts";
import { guestOf, isHere } from "./take-in.ts";
import { cleanForHome, conflictForHome, diffForHome, forgetForHome, headsForHome, workForHome } from "./work.ts";

type Handlers = {
  readonly [Name in Exclude<ActionName, "sync">]: (
    context: Context,
    input: InputOf<Name>,
  ) => Promise<ResultOfAction<Name>>;
};

export const HANDLERS: Handlers = {
  outcome: async (context, input) => outcomeOfCall(context, input),
  withdraw: async (context, { letter }) => withdrawLetter(context, letter),
  open: openForHome,
  prepare: (context, input) =>
    onRun(context, input, async (run) => ({ handoff: run ? (await prepareClose(context, run, input)).id : null })),
  commit: (context, input) =>
    onRun(context, input, async (run) => {
      const options = { ...input, timeoutMs: 0, handoffAtHome: input.handoff };
      const closed = await (run
        ? logged(context, entryOf("worker close", run), () => closeRun(context, run, options))
        : alreadyClosed(context, guestOf(context, input)));
      const { stopped, pane, waived, note, proofs, unproven, survivors } = closed;
      return { stopped, pane, waived, note, proofs, unproven, survivors };
    }),
  read: async (context, input) => ({ text: (await readWorker(context, guestOf(context, input), input.lines)).text }),
  interrupt: (context, input) => interruptWorker(context, guestOf(context, input)),
  answer: (context, { answer, request, ...input }) => {
    const worker = guestOf(context, input);
    const entry = { action: "worker answer", subject: worker.name, workerId: worker.id, detail: answer };
    return logged(context, entry, async () => ({
      dialogClosed: (await answerRequest(context, worker, answer, request)).dialogClosed,
    }));
  },
  rename: (context, input) => renameWorkerTab(context, { target: guestOf(context, input).id, title: input.title }),
  heads: headsForHome,
  forget: forgetForHome,
  clean: cleanForHome,
  purge: async (context, input) => {
    if (!isHere(context, input.worker)) return { paths: [], holders: [], remains: [], notes: [] };
    const { paths, holders, remains, notes } = await (input.dryRun ? listPurge : purgeWorker)(
      context,
      guestOf(context, input),
      input.compact,
    );
    return {
      paths,
      notes,
      holders: holders.map(({ pid }) => `process ${pid}`),
      remains: remains.map(({ path }) => path),
    };
  },
  diff: diffForHome,
  work: workForHome,
  conflict: conflictForHome,
  have: haveForHome,
  put: takePiece,
  pack: packForHome,
  get: async (context, { bundle, offset }) => ({ piece: givePiece(context, bundle, offset) }),
};

function outcomeOfCall(
  { ledger, runtime }: Context,
  { call: id, callOff }: InputOf<"outcome">,
): ResultOfAction<"outcome"> {
  const { homeCalls } = ledger;
  if (callOff) {
    ledger.durably(() => {
      const found = homeCalls.find(id);
      if (found) homeCalls.update(found, { calledOff: true });
      else homeCalls.insert({ id, workerId: null, atMs: runtime.now(), runner: null, calledOff: true, outcome: null });
    });
  }
  const runner = homeCalls.find(id)?.runner;
  if (!runner) return { state: "absent", message: null };
  // Its process saves the outcome before it ends, so the process is looked at first.
  const isRunning = isClaimLive(runtime, runner);
  const { data: outcome } = outcomeSchema.safeParse(homeCalls.find(id)?.outcome);
  if (outcome === undefined) return { state: isRunning ? "running" : "killed", message: null };
  return "failure" in outcome
    ? { state: "failed", message: outcome.failure.message }
    : { state: "done", message: null };
}

/** Home reads from the receipt whether it was in time. */
function withdrawLetter(context: Context, letter: Letter): object {
  context.ledger.transaction(() => {
    const message = storeLetter(context, letter);
    if (message.state === "queued" && message.claim === null) applyReceipt(context, message, "withdrawn");
  });
  return {};
}

/** `work` gets no run if the one that home names is closed. */
function onRun<Result>(
  context: Context,
  input: Pick<InputOf<"prepare">, "worker" | "run" | "isRecovery">,
  work: (run: TerminalRun | undefined) => Promise<Result>,
): Promise<Result> {
  return withSlot(context, slotOf(guestOf(context, input)), (open) => {
    const run = open?.id === input.run ? open : undefined;
    if (run && !(input.isRecovery && run.stage === "close_pending")) assertNotFenced(run);
    return work(run);
  });
}

function entryOf(action: string, { title, workerId }: TerminalRun): AuditEntry {
  return { action, subject: title, workerId: workerId ?? undefined };
}
