// Workers whose agents misbehave. Each is a real wrapper around a real process that stands for its agent. The adapter's
// part is played in this process, through the functions that every adapter calls.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { admitRun, markRunEnded } from "../../src/delivery/activity.ts";
import { bindWorker } from "../../src/delivery/binding.ts";
import { claimBatch, settleClaims } from "../../src/delivery/inbox.ts";
import { viewMail } from "../../src/mail/view.ts";
import * as mail from "../../src/operations/mail.ts";
import { runOperation } from "../../src/operations/run.ts";
import { identify, mayLive } from "../../src/process/identity.ts";
import { OPERATIONS } from "./operations.ts";
import { choose } from "./scenario.ts";

/** Runs the agent again whenever it is killed. The agent's pid is in a file named after the wrapper's. */
const WRAPPER = ["sh", "-c", `while sh -c 'echo $$ >"$0"; exec cat' agent-$$; [ $? = 137 ]; do :; done`];

/** More turns than any mail that Intercom itself writes should ever cause. */
const MOST_TURNS = 4;

const until = (holds) => vi.waitUntil(holds, { interval: 2, timeout: 30_000 });

const onAgent = (act) => async (world, step) => {
  const worker = choose(world.workers(), step.pick);
  if (worker === undefined) return;
  if (!worker.inbox) await bind(world, worker);
  await act(world, worker, step);
};

export const AGENT_STEPS = {
  async startAgent(world, { name }) {
    const { judge, lead } = world;
    if (judge.started.some((each) => each.name === name)) return;
    judge.operation = { kind: "start", name };
    await lead.library.startWorker({ name, task: world.unique("task"), argv: WRAPPER });
    judge.operation = undefined;
  },

  /** A close waits for the end of the turn. */
  closeAgent: onAgent(async (world, worker) => {
    if (worker.inTurn) await turn(world, worker, { ends: "completed" });
    await OPERATIONS.close(world, { do: "close", name: worker.name });
  }),

  /** It goes on with a turn or begins one, perhaps without looking at its mail, and perhaps ends it. */
  turn: onAgent(turn),

  /** Its adapter claims the mail, and the agent dies before its model sees any. */
  dropMail: onAgent((world, worker) => {
    world.liveness.noteDropped(worker, claim(world, worker));
    return restartAgent(world, worker);
  }),

  restartAgent: onAgent(restartAgent),

  crash: onAgent(async ({ sandbox }, { address, pid, inbox }) => {
    process.kill(pid, "SIGKILL");
    await until(() => sandbox.terminal(address).state === "finished" && !mayLive(inbox.runtime, inbox.process));
  }),

  async ask(world, { pick }) {
    const to = choose(world.workers(), pick)?.name;
    const text = world.unique("question");
    // Nobody answers at once, so the question is left for a later turn.
    if (to) await world.lead.library.ask({ to, text, timeout: 0 }).catch(({ code }) => world.count(`ask: ${code}`));
  },

  listen: (world, { by }) => world.liveness.listen(by),

  /** Every agent takes its mail and says nothing, until none has any. */
  async comeToRest(world) {
    for (const worker of world.workers()) {
      if (!worker.inbox) await bind(world, worker);
      let turns = 0;
      do await turn(world, worker, { reads: true, ends: "completed" });
      while (world.liveness.hasMail(worker) && ++turns < MOST_TURNS);
      world.judge.require(turns < MOST_TURNS, "a silent worker is not woken for ever", worker.name);
    }
    await world.liveness.listen("inbox");
    world.liveness.requireQuestionsSettled();
  },
};

async function turn(world, worker, { reads, says, ends }) {
  const { inbox } = worker;
  if (!worker.inTurn) admitRun(inbox, inbox.party);
  worker.inTurn = true;
  const messages = reads ? claim(world, worker) : [];
  settleClaims(inbox, () => receipts(messages.map(({ id }) => id)));
  world.received.push(...messages.map(({ text }) => text));
  world.liveness.noteRead(worker, messages);
  if (says) await SPEECH[says](world, worker, (action, input) => runOperation(world.sessionOf(worker), action, input));
  if (!ends) return;
  const lastWords = world.unique("last words");
  markRunEnded(inbox, inbox.party, lastWords, ends);
  worker.inTurn = false;
  world.liveness.noteStopped(worker, lastWords);
}

const SPEECH = {
  progress: (_world, _worker, call) => call(mail.report, { status: "working" }),
  async report({ liveness }, worker, call) {
    await call(mail.report, { status: "done" });
    liveness.noteWord(worker);
  },
  async message({ liveness }, worker, call) {
    await call(mail.send, { to: "coordinator", text: "a word" });
    liveness.noteWord(worker);
  },
  async answer({ liveness }, worker, call) {
    const question = liveness.questions.find(({ reader, answered }) => reader === worker && !answered);
    if (question === undefined) return;
    await call(mail.reply, { id: question.id, text: "an answer" });
    question.answered = true;
  },
};

async function restartAgent(world, worker) {
  process.kill(worker.inbox.process.pid, "SIGKILL");
  await bind(world, worker);
  worker.inTurn = false;
  world.liveness.noteStopped(worker, "");
}

/** Waits for the wrapper's next agent, and starts its adapter. */
async function bind(world, worker) {
  const client = world.sessionOf(worker);
  const file = join(world.sandbox.root, `agent-${worker.pid}`);
  const pid = await until(() => {
    const written = existsSync(file) && Number(readFileSync(file, "utf8"));
    return written !== worker.inbox?.process.pid && written;
  });
  const running = { agent: "command", process: identify(client.runtime, pid), conversation: null, transcript: null };
  const inbox = await bindWorker(client, running);
  if (inbox?.party === undefined) throw new Error(`Broken: a worker's next agent gets its mail. ${worker.name}`);
  worker.inbox = inbox;
  settleClaims(inbox, () => receipts([]));
}

function claim({ ledger }, { inbox }) {
  return (claimBatch(inbox)?.ids ?? []).map((id) => viewMail(inbox, ledger.messages.find(Number(id.slice(1)))));
}

function receipts(ids) {
  return { ids: new Set(ids), saved: true, isLost: () => true };
}
