// Judges a failure's `changed` and `done` by reading the ledger before and after it, and by core's own list of calls.
// Others write meanwhile too, so the workers' handoffs and reading are left out, and so is mail that others have sent.
const FACTS = {
  worker: "SELECT id, forgotten FROM workers",
  run: "SELECT id, stage, placement, inFlight IS NULL FROM records WHERE ending IS NOT 'refused'",
  message: "SELECT id, text FROM messages WHERE sender IN ('coordinator', 'user')",
  request: "SELECT id FROM messages WHERE kind = 'handoff_request'",
  screen: "SELECT id FROM handoffs WHERE mechanical",
};

/** The kinds in `done` that tell of each fact, and of each call to core. */
const KINDS = {
  worker: /^worker_/,
  run: /^(run|close|start|fence|placement)_/,
  message: /^message_/,
  request: /^handoff_requested$/,
  screen: /^handoff_saved$/,
  "terminal.run": /^terminal_started$/,
  "terminal.kill": /^terminal_stopped$/,
  "terminal.label": /^terminal_labelled$/,
  "terminal.keep": /^keep_set$/,
  "doc.set": /^layout_edited$/,
};

export function readFacts({ ledger }) {
  return Object.fromEntries(
    Object.entries(FACTS).map(([fact, sql]) => [fact, ledger.database.all(`${sql} ORDER BY id`)]),
  );
}

export function judgeChanges(world, error, before, sent) {
  if (error === undefined || error.changed === "unknown") return;
  const after = readFacts(world);
  const own = (rows) => JSON.stringify(rows.filter(({ text }) => !world.accepted.includes(text)));
  const happened = [
    ...Object.keys(FACTS).filter((fact) => own(before[fact]) !== own(after[fact])),
    ...sent.filter(({ outcome }) => outcome === "ok").map(({ method }) => method),
  ];
  const kinds = error.done.map(({ kind }) => kind);
  const detail = `${error.code} said ${error.changed} [${kinds}], and these changed: [${happened}]. ${error.message}`;
  const { judge } = world;
  judge.require(error.changed !== "nothing" || happened.length === 0, "'nothing changed' is true", detail);
  judge.require(error.changed !== "partly" || happened.length > 0, "'partly done' is true", detail);
  const isTold = (fact) => kinds.some((kind) => KINDS[fact].test(kind));
  const hasHappened = (kind) => happened.some((fact) => KINDS[fact].test(kind));
  judge.require(happened.every(isTold) && kinds.every(hasHappened), "'partly done' says which part", detail);
}
