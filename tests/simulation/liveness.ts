// Whenever a worker that owes something can't go on, the coordinator must hear of it, once. This judge keeps its own
// account of what each worker has read and said, and compares it with what the coordinator's commands return.

const MUST_HEAR = "the coordinator hears of a worker that can't go on";
const ONLY_ONCE = "the coordinator hears of a stall once, and of no other";
const TRULY_IDLE = "a wait calls its workers idle exactly when nothing would wake them";

const isInstruction = ({ from, kind }) => from === "coordinator" && kind !== "question";

export class Liveness {
  /** Every question that a worker has read. */
  questions = [];
  /** The notices that the coordinator has been given. */
  #heard = [];
  /** Each time that a worker stopped with an instruction unreported. */
  #stalls = [];
  /** The ids of the workers that have read an instruction and said nothing since. */
  #owing = new Set();
  /** Those that are about to be handed an instruction again, and so can go on. */
  #retrying = new Set();
  #world;

  constructor(world) {
    this.#world = world;
  }

  noteRead(reader, messages) {
    for (const { id, kind } of messages) if (kind === "question") this.questions.push({ id, reader, answered: false });
    if (!messages.some(isInstruction)) return;
    this.#owing.add(this.#idOf(reader));
    this.#retrying.delete(this.#idOf(reader));
  }

  noteDropped(worker, messages) {
    if (messages.some(isInstruction)) this.#retrying.add(this.#idOf(worker));
  }

  noteWord(worker) {
    this.#owing.delete(this.#idOf(worker));
  }

  noteStopped(worker, lastWords) {
    if (this.#retrying.has(this.#idOf(worker))) return;
    if (this.#owing.delete(this.#idOf(worker))) this.#stalls.push({ name: worker.name, lastWords });
  }

  hasMail(worker) {
    return this.#world.ledger.messages.one("recipient = ? AND state = 'queued'", this.#idOf(worker)) !== undefined;
  }

  /** The coordinator reads its news, with one `inbox` or one `wait`. That must leave it knowing everything. */
  async listen(by) {
    const { library } = this.#world.lead;
    const outcome = await (by === "wait" ? library.wait({ timeout: 0 }) : library.inbox()).catch((error) => {
      if (error.code !== "timeout") throw error;
      this.#judgeIdleness(error.details.idle);
      return { messages: [] };
    });
    const notices = outcome.messages.filter(({ kind }) => kind === "notice");
    for (const { reason } of notices) this.#world.count(`heard: ${reason}`);
    this.#heard.push(...notices);
    this.#judgeStalls();
    this.#judgeEnds();
  }

  /** For when every agent has come to rest. */
  requireQuestionsSettled() {
    const { judge } = this.#world;
    for (const { id, reader, answered } of this.questions) {
      const told = this.#told("no_answer").filter(({ text }) => text.includes(`${id}.`)).length;
      judge.require(told > 0 || answered || !judge.running().includes(reader), MUST_HEAR, `${id} has no answer`);
      judge.require(told <= 1, ONLY_ONCE, `${id} was told of ${told} times`);
    }
  }

  #judgeStalls() {
    const { judge } = this.#world;
    const untold = [...this.#stalls];
    for (const { about, text } of this.#told("silent")) {
      const isNext = about === untold[0]?.name && untold[0].lastWords === (/last words \d+$/.exec(text)?.[0] ?? "");
      judge.require(isNext, ONLY_ONCE, text);
      if (isNext) untold.shift();
    }
    judge.require(untold.length === 0, MUST_HEAR, `${untold[0]?.name} fell silent`);
  }

  /** A close reports for itself, so a run that is closed needs no notice. */
  #judgeEnds() {
    const { judge } = this.#world;
    for (const run of judge.started) {
      const told = this.#told("exited", "lost").filter(({ text }) => text.includes(`(${run.address})`)).length;
      const runs = judge.running().includes(run);
      judge.require(told > 0 || runs || this.#world.recordOf(run).stage === "closed", MUST_HEAR, `${run.name} died`);
      judge.require(told <= (runs ? 0 : 1), ONLY_ONCE, `the end of ${run.name} was told ${told} times`);
    }
  }

  #judgeIdleness(saidIdle) {
    const idle = this.#world.workers().every((worker) => worker.inbox && !worker.inTurn && !this.hasMail(worker));
    this.#world.judge.require(saidIdle === idle, TRULY_IDLE, `They are ${idle ? "" : "not "}idle.`);
    this.#world.count(idle ? "wait: all idle" : "wait: some busy");
  }

  #told(...reasons) {
    return this.#heard.filter(({ reason }) => reasons.includes(reason));
  }

  #idOf(worker) {
    return this.#world.recordOf(worker).workerId;
  }
}
