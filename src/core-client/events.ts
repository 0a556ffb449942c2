import pRetry from "p-retry";
import * as z from "zod/mini";
import { monotonicMs } from "../base/clock.ts";
import { type IntercomError, toIntercomError } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { applyEvent } from "./apply-event.ts";
import type { Endpoint } from "./endpoint.ts";
import { timedOut } from "./failures.ts";
import { DEFAULT_DEADLINE_MS, openVerified, type VerifiedChannel } from "./handshake.ts";
import { byAddress } from "./inventory.ts";
import { LAYOUT_DOCUMENT, snapshotSchema } from "./methods.ts";
import type { Terminal } from "./terminal.ts";
import { decodeAs, type Notification } from "./wire.ts";

/** A view never changes: each change gives a new one. */
export interface CoreView {
  readonly coreId: string;
  readonly terminals: ReadonlyMap<string, Terminal>;
}

export interface CoreHandlers {
  /** After each snapshot and each change. After a reconnection `coreId` may differ. */
  onChange(view: CoreView): void;
  /** A local document was written, or the layout may have been while events were missed. */
  onDocument?(name: string): void;
  /** A document on another machine was written. */
  onRemoteDocument?(name: string, version: number): void;
  /** Events were lost, as while the line to another machine was down. */
  onMissed?(): void;
  /** Core can't be reached, and the last view is stale until the next `onChange`. Called once for each cause. */
  onLost?(error: IntercomError): void;
}

export interface CoreWatch {
  close(): void;
}

/** Core sends a heartbeat every 15 s. */
const SILENCE_MS = 40_000;
const BACK_OFF = { retries: Number.POSITIVE_INFINITY, minTimeout: 50, maxTimeout: 2000, randomize: true };
/** A subscription that lasted this long was healthy, so the back-off starts afresh after it. */
const HEALTHY_MS = 2000;

const eventSchema = z.object({
  seq: z.number(),
  type: z.string(),
  terminal: z.nullish(z.string()),
  machine: z.nullish(z.string()),
  data: z.optional(z.unknown()),
});
const documentSchema = z.object({ name: z.string(), version: z.optional(z.number()) });

/** Follows every terminal of a core, on a connection of its own, and reconnects until it is closed. */
export function watchCore(
  runtime: Runtime,
  endpoint: Endpoint,
  handlers: CoreHandlers,
  silenceMs: number = SILENCE_MS,
): CoreWatch {
  const closing = new AbortController();
  const { signal } = closing;
  let everLost = false;
  let reported: string | undefined;

  const onChange = (view: CoreView): void => {
    reported = undefined;
    if (!signal.aborted) handlers.onChange(view);
  };
  const onDocument = (name: string): void => {
    if (!signal.aborted) handlers.onDocument?.(name);
  };
  const onRemoteDocument = (name: string, version: number): void => {
    if (!signal.aborted) handlers.onRemoteDocument?.(name, version);
  };
  const onMissed = (): void => {
    if (!signal.aborted) handlers.onMissed?.();
  };
  const onLost = (error: IntercomError): void => {
    everLost = true;
    if (!signal.aborted && error.code !== reported) handlers.onLost?.(error);
    reported = error.code;
  };

  async function subscribeOnce(): Promise<void> {
    const verified = await openVerified(runtime, endpoint, { deadlineMs: DEFAULT_DEADLINE_MS, signal });
    const started = monotonicMs();
    const reason = await follow(verified, {
      onChange,
      onDocument,
      onRemoteDocument,
      onMissed,
      runtime,
      signal,
      silenceMs,
      afterLoss: everLost,
    });
    if (monotonicMs() - started < HEALTHY_MS) throw reason;
    onLost(reason);
  }

  async function keepWatching(): Promise<never> {
    for (;;) {
      await pRetry(subscribeOnce, {
        ...BACK_OFF,
        signal,
        onFailedAttempt: ({ error }) => onLost(toIntercomError(error)),
      });
    }
  }

  keepWatching().catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  return { close: () => closing.abort() };
}

interface Following extends Required<Omit<CoreHandlers, "onLost">> {
  readonly runtime: Runtime;
  readonly signal: AbortSignal;
  readonly silenceMs: number;
  readonly afterLoss: boolean;
}

/** Runs one subscription, and gives the reason for its end. */
async function follow({ channel, core }: VerifiedChannel, following: Following): Promise<IntercomError> {
  const { signal, silenceMs } = following;
  const close = (): void => channel.close();
  const silence = setTimeout(() => channel.close(timedOut("with a heartbeat", silenceMs)), silenceMs);
  signal.addEventListener("abort", close);
  try {
    // Events can share a packet with the snapshot, and so be read before it is handed to us.
    const early: Notification[] = [];
    channel.onNotification = (notification) => early.push(notification);
    const subscription = { method: "events.subscribe", params: {}, deadlineMs: DEFAULT_DEADLINE_MS };
    const take = track(core.id, await channel.call({ ...subscription, result: snapshotSchema }), following);
    if (following.afterLoss) following.onDocument(LAYOUT_DOCUMENT);
    channel.onNotification = (notification) => {
      silence.refresh();
      take(notification);
    };
    early.forEach(take);
    return await channel.ended;
  } finally {
    clearTimeout(silence);
    signal.removeEventListener("abort", close);
    close();
  }
}

/** Reports the snapshot, and returns the handler for the notifications that follow it. */
function track(
  coreId: string,
  snapshot: z.infer<typeof snapshotSchema>,
  { onChange, onDocument, onRemoteDocument, onMissed, runtime }: Following,
): (notification: Notification) => void {
  let covered = snapshot.seq;
  let terminals: ReadonlyMap<string, Terminal>;
  const show = (next: ReadonlyMap<string, Terminal>): void => {
    if (next === terminals) return;
    terminals = next;
    onChange({ coreId, terminals });
  };
  show(byAddress(snapshot.terminals));

  return ({ method, params }) => {
    if (method === "missed") {
      const fresh = decodeAs(snapshotSchema, params, "a snapshot");
      covered = fresh.seq;
      onMissed();
      show(byAddress(fresh.terminals));
      onDocument(LAYOUT_DOCUMENT);
    } else if (method === "event") {
      const { seq, type, terminal, machine, data } = decodeAs(eventSchema, params, "an event");
      if (seq <= covered) return;
      if (terminal) show(applyEvent(terminals, { type, terminal, data }, runtime.now()));
      else if (type === "doc") {
        const { name, version = 0 } = decodeAs(documentSchema, data, "a doc event");
        if (machine) onRemoteDocument(name, version);
        else onDocument(name);
      }
    }
  };
}
