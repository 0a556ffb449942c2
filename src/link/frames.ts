import * as z from "zod/mini";

/**
 * A wake-up says only "look at the ledger". Activity changes too often to store, and an interrupt must never act late,
 * so those travel only here.
 */
export type Signal = { type: "wake" } | { type: "interrupt" } | { type: "activity"; worker: string; text: string };

export interface Frame {
  readonly topics: readonly string[];
  readonly signal: Signal;
}

export const MAX_FRAME_BYTES = 128 * 1024;

export const frameSchema = z.object({
  topics: z.array(z.string()),
  signal: z.discriminatedUnion("type", [
    z.object({ type: z.literal("wake") }),
    z.object({ type: z.literal("interrupt") }),
    z.object({ type: z.literal("activity"), worker: z.string(), text: z.string() }),
  ]),
});
