import type { Mutant } from "../simulation/mutants.ts";

const testFile = "tests/remote/faults.test.ts";

/** Checks that home makes of another machine. The simulation has only one machine, so each names its test. */
export const REMOTE_MUTANTS: readonly Mutant[] = [
  {
    name: "the handoff at home before a remote commit",
    breaks: "no commit is sent for a handoff that home lacks",
    testFile,
    patches: [{ file: "src/remote/close.ts", from: "assertSaved(context, run, handoff);", to: "" }],
  },
  {
    name: "the question before a second remote push",
    breaks: "mail that the machine has taken is not pushed again",
    testFile,
    patches: [{ file: "src/remote/sync.ts", from: 'step === "sent"', to: "false" }],
  },
  {
    name: "the cursor and the origin of remote mail",
    breaks: "mail that two replies bring is stored once",
    testFile,
    // Each of the two is enough by itself.
    patches: [
      { file: "src/remote/pull.ts", from: "numberOf(letter.ref) > after", to: "true" },
      { file: "src/remote/letters.ts", from: "if (known) return known;", to: "" },
    ],
  },
];
