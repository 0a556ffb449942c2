// The report is made only of this folder's own sentences, error codes and version numbers. It never quotes an error,
// a label or a screen, as those can hold paths and names.
import type { IntercomError } from "../base/errors.ts";
import { packageVersion } from "../base/package.ts";
import type { Runtime } from "../base/runtime.ts";
import { joined, lines } from "../operations/render/text.ts";
import type { Herdr } from "./trial.ts";

const ASSUMPTIONS = {
  pid: "Core's pid for a terminal is that of its program.",
  new_tab: "A tab that Intercom adds stays in the layout.",
  where_label: 'The app labels a terminal with where = "space / tab".',
  rename: "A tab keeps the name that Intercom gives it.",
  where_follows: "The where label follows a rename.",
  monitor: "The monitor runs in a pane, and shows the worker.",
  keep: "The app leaves keep off for a worker's terminal.",
  child: "A close is refused while the worker has a child terminal.",
  handoff: "A worker hands off, and a kill then ends its process.",
  pane_removal: "The app removes the pane of a terminal that has ended.",
} as const;

const VERDICT_WORDS = { held: "held", did_not_hold: "DID NOT HOLD", unchecked: "could not be checked" } as const;

const NO_APP = "No app was seen at work: it may be closed, or unable to read the layout.";

type Name = keyof typeof ASSUMPTIONS;

export interface Finding {
  readonly name: string;
  readonly assumption: string;
  readonly verdict: keyof typeof VERDICT_WORDS;
  /** What was seen instead, or why nothing could be. */
  readonly detail: string | null;
}

export interface LiveReport {
  readonly checks: readonly Finding[];
  /** The whole report, to paste into a bug report. */
  readonly text: string;
}

interface Observation {
  /** Undefined if it couldn't be told. */
  readonly held: boolean | undefined;
  readonly otherwise: string;
  readonly needsApp?: true;
}

/** What the steps have seen so far. */
export class Findings {
  /** The step that is under way, such as "starting the worker". */
  step = "getting ready";
  /** Whether anything has proven that an app is running. */
  appSeen = false;
  readonly #observations = new Map<string, Observation>();

  note(name: Name, held: boolean, otherwise: string): void {
    this.#add(name, { held, otherwise });
  }

  /** For the app's own behaviour. It counts only if some step, earlier or later, sees an app at work. */
  noteOfApp(name: Name, held: boolean, otherwise: string): void {
    this.#add(name, { held, otherwise, needsApp: true });
  }

  skip(name: Name, why: string): void {
    this.#add(name, { held: undefined, otherwise: why });
  }

  all(): Finding[] {
    return Object.entries(ASSUMPTIONS).map(([name, assumption]) => ({ name, assumption, ...this.#judge(name) }));
  }

  /** One counter-example outweighs any later example. */
  #add(name: Name, observation: Observation): void {
    if (this.#observations.get(name)?.held !== false) this.#observations.set(name, observation);
  }

  #judge(name: string): Pick<Finding, "verdict" | "detail"> {
    const seen = this.#observations.get(name);
    if (seen?.held === undefined)
      return { verdict: "unchecked", detail: seen?.otherwise ?? "The check stopped first." };
    if (seen.needsApp && !this.appSeen) return { verdict: "unchecked", detail: NO_APP };
    return seen.held ? { verdict: "held", detail: null } : { verdict: "did_not_hold", detail: seen.otherwise };
  }
}

interface Ending {
  readonly stepFailure: IntercomError | undefined;
  /** What kept the clean-up from finishing. */
  readonly obstacle: IntercomError | undefined;
}

export function reportOf(runtime: Runtime, herdr: Herdr, findings: Findings, ending: Ending): LiveReport {
  const { stepFailure, obstacle } = ending;
  const checks = findings.all();
  // A version's suffix can name the machine that built it.
  const core = /\d+\.\d+\.\d+/.exec(herdr.version)?.[0];
  const width = VERDICT_WORDS.unchecked.length;
  const text = lines(
    "--- Report of the live check. It holds no private data. ---",
    `Intercom ${packageVersion()}, herdr-core ${core}, Node ${process.versions.node}, ${runtime.platform} ${process.arch}`,
    ...checks.map(({ verdict, assumption, detail }) =>
      joined(" ", `${VERDICT_WORDS[verdict].padEnd(width)} `, assumption, detail),
    ),
    stepFailure && `Stopped while ${findings.step}: ${stepFailure.code}.`,
    obstacle ? `The clean-up is unfinished: ${obstacle.code}.` : "Nothing was left behind.",
    "--- End of the report ---",
  );
  return { checks, text };
}
