/** A check taken out of the product, and the invariant that must then break. */
export interface Mutant {
  readonly name: string;
  /** With `testFile`, the title of the test that must fail. */
  readonly breaks: string;
  /**
   * The test file that catches it, in place of the simulation. Patches reach only the source that the test imports,
   * so it must use the library and not the command line.
   */
  readonly testFile?: string;
  /** Which of the generated scenarios catch it. By default, those of faults. */
  readonly scenarios?: "liveness" | "plans";
  /** Each `from` occurs exactly once in its file. */
  readonly patches: readonly { readonly file: string; readonly from: string; readonly to: string }[];
}

const COMMIT_EPOCH = {
  file: "src/handoff/closer.ts",
  from: "ledger.workers.find(worker.id)?.epoch !== handoff.epoch",
  to: "false",
};

export const MUTANTS: readonly Mutant[] = [
  {
    name: "the descendant check",
    breaks: "no close over a live descendant",
    patches: [
      { file: "src/core-client/descendants.ts", from: "const children = childrenByParent(", to: "return []; $&" },
    ],
  },
  {
    name: "the check for an incomplete inventory",
    breaks: "no close over a live descendant",
    patches: [{ file: "src/core-client/descendants.ts", from: "unwaived.length > 0", to: "false" }],
  },
  {
    name: "the check for a list that ran out of time",
    breaks: "no close over a live descendant",
    patches: [{ file: "src/core-client/inventory.ts", from: "ranOut || ", to: "" }],
  },
  {
    name: "the snapshot after the list",
    breaks: "no close over a live descendant",
    patches: [{ file: "src/core-client/inventory.ts", from: "await readTerminals(core)", to: "listed" }],
  },
  {
    name: "the layout's version check",
    breaks: "nothing that isn't ours changes in the layout",
    patches: [
      {
        file: "src/doc-adapter/swap.ts",
        from: "value: edited.value, version }",
        to: "value: edited.value, version: (await readLayout(connection)).version }",
      },
    ],
  },
  {
    name: "the epoch check",
    breaks: "no stop without a current handoff",
    patches: [{ file: "src/ledger/handoffs.ts", from: "handoff?.epoch === worker.epoch", to: "true" }, COMMIT_EPOCH],
  },
  {
    name: "the epoch check of the commit alone",
    breaks: "no stop without a current handoff",
    patches: [COMMIT_EPOCH],
  },
  {
    name: "the fence",
    breaks: "a fence holds until recover",
    patches: [{ file: "src/lifecycle/fence.ts", from: "if (record.inFlight === null) return;", to: "return;" }],
  },
  {
    name: "the check of a process's start time",
    breaks: "only our own process is stopped",
    patches: [{ file: "src/process/identity.ts", from: "entry.start === identity.start", to: "true" }],
  },
  {
    name: "the notice of a silent turn",
    breaks: "the coordinator hears of a worker that can't go on",
    scenarios: "liveness",
    patches: [
      { file: "src/delivery/activity.ts", from: "breakSilence(scope, workerId,", to: "void (scope, workerId," },
    ],
  },
  {
    name: "the notice of an agent's restart",
    breaks: "the coordinator hears of a worker that can't go on",
    scenarios: "liveness",
    patches: [{ file: "src/delivery/binding.ts", from: "breakSilence(inbox, party,", to: "void (inbox, party," }],
  },
  {
    name: "the clearing of what a worker owes",
    breaks: "the coordinator hears of a stall once, and of no other",
    scenarios: "liveness",
    patches: [{ file: "src/delivery/silence.ts", from: "workers.update(worker, { owed: null });", to: "" }],
  },
  {
    name: "the news in an inbox",
    breaks: "the coordinator hears of a worker that can't go on",
    scenarios: "liveness",
    patches: [{ file: "src/status/inbox.ts", from: "noticeNews(context)", to: "Promise.resolve()" }],
  },
  {
    name: "an idle worker's check for mail",
    breaks: "a wait calls its workers idle exactly when nothing would wake them",
    scenarios: "liveness",
    patches: [{ file: "src/worker/idle.ts", from: "ledger.messages.anyQueuedFor(team.id, workerId)", to: "false" }],
  },
  {
    name: "the target's expected tip",
    breaks: "the target moves only from the expected tip",
    testFile: "tests/move/branch.test.ts",
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is source text
    patches: [{ file: "src/git/branch-lock.ts", from: "${from}", to: "" }],
  },
  {
    name: "the check's verdict",
    breaks: "a tree that fails its check never reaches the target",
    testFile: "tests/move/command.test.ts",
    patches: [{ file: "src/merge/work.ts", from: "if (ok) return", to: "return" }],
  },
  {
    name: "the verdict's commit",
    breaks: "only a commit that its reviewer approved is merged",
    scenarios: "plans",
    patches: [{ file: "src/tasks/gates.ts", from: "reviewed !== submission?.head", to: "false" }],
  },
  {
    name: "the wait for dependencies",
    breaks: "no task starts before its dependencies",
    scenarios: "plans",
    patches: [{ file: "src/ledger/tasks.ts", from: "earlier.state NOT IN ('merged', 'done')", to: "false" }],
  },
];
