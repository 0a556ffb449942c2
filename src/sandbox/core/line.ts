import { CoreError } from "./errors.ts";
import type { CoreEvent, Events } from "./events.ts";
import { type ArmedFault, type Call, type CallMatch, FaultPlan } from "./faults.ts";
import { Mirror } from "./mirror.ts";
import type { TerminalRecord } from "./record.ts";
import { delay, within } from "./timing.ts";

/** What a test can do to the connection from home to a joined machine. */
export interface LineFaults {
  /** From now on a call takes this long on its way there. */
  slow(ms: number): void;
  /** Nothing crosses, though the machine still reads `connected`, until the returned function is called. */
  stall(): () => void;
  /** Calls under way fail, and the machine reads `unreachable` until `restore`. */
  cut(): void;
  /** Cuts the line at the nth matching call from now, before that call takes effect or before its reply. */
  cutAt(match: CallMatch, when: "before" | "after", nth?: number): ArmedFault;
  /** Dials again. That fails if the machine's core has another id now. */
  restore(): void;
}

/** The other end of a line. */
export interface Peer {
  readonly core: {
    readonly id: string;
    readonly version: string;
    readonly events: Events;
    readonly terminals: ReadonlyMap<string, { snapshot(): TerminalRecord }>;
    localRecords(): TerminalRecord[];
  };
  /** Runs a call there, and returns its result. `lost` aborts if the line or the caller goes first. */
  call(method: string, params: object, lost: AbortSignal): Promise<unknown>;
}

/** Home's one connection to a machine that it has added. */
export class Line implements LineFaults {
  name: string;
  /** The id that the machine's core had when it was added. */
  readonly id: string;
  readonly mirror: Mirror;
  readonly #peer: Peer;
  readonly #timeoutMs: number;
  readonly #cuts = new FaultPlan();
  /** It aborts when the line drops. */
  #connection = new AbortController();
  #sinceMs = Date.now();
  #delayMs = 0;
  #stall: Promise<void> | undefined;

  /** `timeoutMs` is home's `machine_timeout`. */
  constructor(homeEvents: Events, name: string, peer: Peer, timeoutMs: number) {
    this.name = name;
    this.id = peer.core.id;
    this.#peer = peer;
    this.#timeoutMs = timeoutMs;
    this.mirror = new Mirror(homeEvents, name);
    // Only once home lists this line can its subscribers get a snapshot that holds these.
    queueMicrotask(() => this.mirror.replace(peer.core.localRecords()));
    peer.core.events.observe((event) => this.#forward(event));
  }

  get isConnected(): boolean {
    return !this.#connection.signal.aborted;
  }

  view(): object {
    const { name, id } = this;
    const state = this.isConnected ? "connected" : "unreachable";
    const why = this.#peer.core.id === id ? "the line was cut" : "another core answered";
    const machine = { name, id, host: name, version: this.#peer.core.version, target: name };
    return { ...machine, state, since_ms: this.#sinceMs, ...(!this.isConnected && { why }) };
  }

  /** `unavailable` covers a call that was never sent and one that may have happened. Only its text tells them apart. */
  async send(method: string, params: object, extraMs: number, callerGone: AbortSignal): Promise<unknown> {
    if (!this.isConnected) throw new CoreError("unavailable", `${this.name} is unreachable`);
    const [dropped, givenUp] = [this.#connection.signal, new AbortController()];
    const crossing = this.#cross(method, params, dropped, AbortSignal.any([dropped, callerGone, givenUp.signal]));
    const drop = new Promise((resolve) => dropped.addEventListener("abort", resolve, { signal: givenUp.signal }));
    const isInTime = await within(this.#timeoutMs + extraMs, Promise.race([crossing, drop]));
    givenUp.abort();
    if (isInTime && !dropped.aborted) return crossing;
    throw new CoreError("unavailable", `${this.name} did not answer, and the call may have happened`);
  }

  /** Undefined if the machine doesn't answer in time. */
  async list(waitMs: number): Promise<TerminalRecord[] | undefined> {
    const dropped = this.#connection.signal;
    const isInTime = !dropped.aborted && (await within(waitMs, this.#travel()));
    return isInTime && !dropped.aborted ? this.#peer.core.localRecords() : undefined;
  }

  slow(ms: number): void {
    this.#delayMs = ms;
  }

  stall(): () => void {
    let resume = (): void => undefined;
    this.#stall = new Promise((resolve) => {
      resume = resolve;
    });
    return () => {
      this.#stall = undefined;
      resume();
    };
  }

  cut(): void {
    if (this.isConnected) this.#sinceMs = Date.now();
    this.#connection.abort();
  }

  cutAt(match: CallMatch, when: "before" | "after", nth = 1): ArmedFault {
    return this.#cuts.arm(match, { nth, [when]: () => this.cut() });
  }

  restore(): void {
    if (this.isConnected || this.#peer.core.id !== this.id) return;
    this.#connection = new AbortController();
    this.#sinceMs = Date.now();
    this.mirror.replace(this.#peer.core.localRecords());
  }

  /** A call that home has given up on still arrives when a stall ends, unless the line has dropped. */
  async #cross(method: string, params: object, dropped: AbortSignal, lost: AbortSignal): Promise<unknown> {
    const call: Call = { from: "peer", connection: 0, method, params: { ...params } };
    const triggered = this.#cuts.take(call);
    try {
      triggered?.fault.before?.(call);
      await this.#travel();
      if (dropped.aborted) return undefined;
      return await this.#peer.call(method, params, lost).finally(() => this.#stall);
    } finally {
      triggered?.fault.after?.(call);
      triggered?.resolve(call);
    }
  }

  async #travel(): Promise<void> {
    if (this.#delayMs > 0) await delay(this.#delayMs);
    await this.#stall;
  }

  #forward(event: CoreEvent): void {
    const dropped = this.#connection.signal;
    const record = this.#peer.core.terminals.get(event.terminal ?? "")?.snapshot();
    void Promise.resolve(this.#stall).then(() => dropped.aborted || this.mirror.take(event, record));
  }
}
