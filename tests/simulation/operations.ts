// What the coordinator does, and what each result must be true to.
import { IntercomError } from "../../src/index.ts";
import { judgeChanges, readFacts } from "./changes.ts";
import { interfere } from "./interference.ts";
import { MONITOR, MUTATION, tabsOf, terminalsIn } from "./judge.ts";
import { choose } from "./scenario.ts";

/** No operation of the simulation has a reason to wait this long. */
const STUCK_MS = 25_000;

const openNames = ({ judge, ledger }) => {
  const open = judge.started.filter(({ token }) => token && ledger.records.withToken(token).stage !== "closed");
  return [...new Set(open.map(({ name }) => name))];
};
const tabOf = ({ sandbox }, terminal) => tabsOf(sandbox.document()).find((tab) => terminalsIn(tab).includes(terminal));

export const OPERATIONS = {
  async start(world, step) {
    const { name } = step;
    const last = world.judge.started.findLast((each) => each.name === name);
    const unfinished = last && world.recordOf(last).stage === "attach_pending" ? last : undefined;
    const task =
      (step.sameTask && world.judge.ours.get(last?.address) === unfinished && unfinished?.task) || world.unique("task");
    const before = world.judge.started.length;
    const { result, disturbed } = await perform(world, step, name, (library, options) =>
      library.startWorker({ name, task, argv: ["cat"] }, options),
    );
    for (const worker of world.judge.started.slice(before)) worker.task = task;
    if (!result) return;
    world.accepted.push(task);
    world.judge.require(
      disturbed || unfinished || tabOf(world, result.terminal)?.name === name,
      "a started worker has its named tab",
    );
  },

  resume: (world, step) =>
    perform(world, step, step.name, (library, options) => library.resumeWorkers({ names: [step.name] }, options)),

  async close(world, step) {
    const { name = choose(openNames(world), step.pick) ?? "api", noHandoff = false, ignoreMachine } = step;
    const deaf = step.deaf || world.judge.running().some((each) => each.name === name && each.pidReused);
    for (const worker of world.judge.running().filter((each) => each.name === name && !world.judge.fenced.has(name))) {
      worker.handoffWaived = noHandoff || (worker.handoffWaived && world.recordOf(worker).stage === "close_pending");
      worker.machineWaived ||= ignoreMachine;
    }
    const input = {
      names: [name],
      noHandoff,
      ignore: step.ignore ?? (ignoreMachine ? ["box"] : []),
      ...(deaf && { timeout: 0.02 }),
    };
    const outcome = await perform(world, step, name, (library, options) => library.closeWorkers(input, options));
    if (outcome.result) requireGone(world, name, outcome.result.workers[0]);
    return outcome;
  },

  async rename(world, step) {
    const [target, title] = [choose(openNames(world), step.pick) ?? "api", world.unique("name")];
    const { result, disturbed } = await perform(world, step, target, (library, options) =>
      library.renameTab({ target, title }, options),
    );
    if (result)
      world.judge.require(disturbed || tabOf(world, result.terminal).name === title, "a rename names the tab");
  },

  async openMonitor(world, step) {
    const { result, disturbed } = await perform(world, step, MONITOR, (library, options) =>
      library.openMonitor({ placement: step.placement }, options),
    );
    if (result) world.judge.require(disturbed || tabOf(world, result.terminal), "an open monitor has a pane");
  },

  async closeMonitor(world, step) {
    const outcome = await perform(world, step, MONITOR, (library, options) =>
      library.closeMonitor({ ignore: step.ignore }, options),
    );
    if (outcome.result) requireGone(world, MONITOR, outcome.result);
    return outcome;
  },

  async recover(world, step) {
    const { fences, unfinished } = await world.lead.library.fences();
    const listed = fences.map(({ id }) => nameOf(world, id));
    for (const name of world.judge.fenced)
      world.judge.require(listed.includes(name), "recover lists every fence", name);
    const id = step.id ?? choose([...fences, ...unfinished], step.pick)?.id;
    if (id === undefined) return undefined;
    world.judge.fenced.delete(nameOf(world, id));
    return perform(world, step, nameOf(world, id), (library, options) =>
      library.recover({ id, ignore: step.ignore }, options),
    );
  },

  async send(world, step) {
    const text = world.unique("message");
    const { result } = await perform(world, step, undefined, (library) => library.send({ to: step.name, text }));
    if (result) world.accepted.push(text);
  },
};

function nameOf({ ledger }, id) {
  const { workerId, title } = ledger.records.find(id);
  return workerId === null ? MONITOR : title;
}

function requireGone(world, name, { terminal, pane, note }) {
  const { judge } = world;
  judge.require(!judge.running().some((each) => each.name === name), "what is reported closed has ended", name);
  const isOurs = judge.ours.get(terminal)?.name === name && pane !== "left" && note === null;
  judge.require(!isOurs || !tabOf(world, terminal), "what is reported closed has no pane", terminal);
}

async function perform(world, { do: kind, during = [], deaf = false }, name, call) {
  const { judge, sandbox } = world;
  const [interrupted, over] = [new AbortController(), new AbortController()];
  const stuck = setTimeout(() => {
    judge.require(false, "no operation gets stuck", `${kind} ${name}`);
    interrupted.abort();
  }, STUCK_MS);
  const listens = (kind === "close" && !deaf) || kind === "recover";
  const attending = world
    .workers()
    .filter((worker) => listens && worker.name === name)
    .map((worker) => world.attend(worker, over.signal));
  const firstCall = sandbox.calls.length;
  const facts = readFacts(world);
  judge.operation = { kind, name };
  const interference = interfere(world, during, () => interrupted.abort());

  const outcome = await call(world.lead.library, { signal: interrupted.signal }).then(
    (result) => ({ result }),
    (error) => ({ error }),
  );
  clearTimeout(stuck);
  over.abort();
  const seen = await interference.end();
  await Promise.all(attending);
  judge.operation = undefined;

  const sent = sandbox.calls.slice(firstCall).filter(({ from, method }) => from === "client" && MUTATION.test(method));
  judgeOutcome(judge, outcome, sent, seen.unanswered);
  judgeChanges(world, outcome.error, facts, sent);
  const wasWiped = !world.ledger.teams.onCore((await sandbox.call("hello")).core.id).length;
  if (seen.unanswered && kind !== "rename" && !wasWiped) judge.fenced.add(name);
  world.count(`${kind}: ${outcome.error?.code ?? "ok"}`);
  for (const { method } of sent) world.count(`sent ${method}`);
  return { ...outcome, disturbed: seen.disturbed };
}

function judgeOutcome(judge, { error }, sent, unanswered) {
  const told = error ? `${error.code}, changed ${error.changed}: ${error.message}` : "success";
  judge.require(
    !error || (error instanceof IntercomError && error.code !== "internal"),
    "every failure has a cause",
    error?.cause?.stack ?? told,
  );
  judge.require(!unanswered || sent.at(-1) === unanswered, "nothing is sent after an unknown outcome", told);
  judge.require(
    Boolean(unanswered) === (error?.changed === "unknown"),
    "an outcome is unknown exactly when an answer was lost",
    told,
  );
  const count = (test) => sent.filter(test).length;
  const repeats = ["terminal.run", "terminal.kill"].some((each) => count(({ method }) => method === each) > 1);
  const afterConflict = sent.some(
    ({ outcome }, index) => outcome === "conflict" && writesTheSame(sent[index], sent[index + 1]),
  );
  judge.require(!repeats && !afterConflict, "no mutation is replayed", sent.map(({ method }) => method).join());
}

function writesTheSame(write, next) {
  return next?.method === "doc.set" && JSON.stringify(next.params.value) === JSON.stringify(write.params.value);
}
