/** A request that reached core. */
export interface Call {
  /** `client` is whatever connects to the sandbox's socket. The others are the sandbox's own: `peer` is a home core. */
  readonly from: "client" | "app" | "sandbox" | "peer";
  /** Calls on one connection share this number. */
  readonly connection: number;
  readonly method: string;
  readonly params: Readonly<Record<string, unknown>>;
  /** `ok` or core's error kind, once core has run the call. It stays absent if a fault kept the call from running. */
  outcome?: string;
}

/** A method's name, `*` for any call, or a predicate. */
export type CallMatch = string | ((call: Call) => boolean);

/** What happens to one call of a client. The fields apply in this order. */
export interface Fault {
  /** Applies the fault to the nth matching call from now. Default 1. */
  readonly nth?: number;
  /** Runs, and is awaited, before the call takes effect. */
  readonly before?: (call: Call) => unknown;
  /** Hangs up without running the call. */
  readonly drop?: boolean;
  /** Answers with this error kind without running the call. */
  readonly refuse?: string;
  /** Runs, and is awaited, between the call's effect and its reply. */
  readonly after?: (call: Call) => unknown;
  /** What the client gets instead of the true reply. `split` is the true reply, in pieces. */
  readonly reply?: "hang_up" | "silent" | "split" | "garbled" | "miscorrelated" | { readonly error: string };
}

export interface ArmedFault {
  /** Whether a call has triggered the fault. */
  readonly fired: boolean;
  /** Resolves once the fault has been fully applied. It rejects if `before` or `after` threw. */
  readonly done: Promise<Call>;
  cancel(): void;
}

export interface TriggeredFault {
  readonly fault: Fault;
  readonly resolve: (call: Call) => void;
  readonly reject: (error: unknown) => void;
}

interface Waiting extends TriggeredFault {
  readonly match: CallMatch;
  left: number;
}

/** The faults that have been set up and not yet triggered. */
export class FaultPlan {
  readonly #waiting = new Set<Waiting>();

  arm(match: CallMatch, fault: Fault): ArmedFault {
    let waiting: Waiting;
    const done = new Promise<Call>((resolve, reject) => {
      waiting = { match, fault, left: fault.nth ?? 1, resolve, reject };
      this.#waiting.add(waiting);
    });
    return {
      done,
      get fired(): boolean {
        return waiting.left <= 0;
      },
      cancel: () => void this.#waiting.delete(waiting),
    };
  }

  /** Returns the fault that this call triggers. If several are due, the others wait for the next matching call. */
  take(call: Call): TriggeredFault | undefined {
    let due: Waiting | undefined;
    for (const each of this.#waiting) {
      const { match } = each;
      if (typeof match === "string" ? match !== "*" && match !== call.method : !match(call)) continue;
      if (due && each.left === 1) continue;
      if (--each.left === 0) due = each;
    }
    if (due) this.#waiting.delete(due);
    return due;
  }
}
