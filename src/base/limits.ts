import { IntercomError } from "./errors.ts";

const KIB = 1024;
const MIB = 1024 * KIB;

export const LIMITS = {
  /**
   * The longest that a tool call may wait. An agent that times out its tool calls is configured to allow this long. It
   * would discard a later result, and the mail in it.
   */
  toolWaitSeconds: 3600,
  messageBytes: MIB,
  handoffBytes: 256 * KIB,
  /** Half a message, as a task's mail also holds the summaries of the tasks before it. */
  taskBytes: 512 * KIB,
  openTasks: 2000,
  nameCharacters: 64,
  titleCharacters: 256,
  documentBytes: MIB,
  documentDepth: 128,
  coreReplyBytes: 64 * MIB,
} as const;

export function formatBytes(bytes: number): string {
  if (bytes % MIB === 0) return `${bytes / MIB} MiB`;
  return bytes % KIB === 0 ? `${bytes / KIB} KiB` : `${bytes} bytes`;
}

export function assertByteLimit(what: string, text: string, limit: number): void {
  if (Buffer.byteLength(text) > limit) throw overLimit(what, limit);
}

export function overLimit(what: string, limit: number): IntercomError {
  return new IntercomError("limit_exceeded", `The ${what} is over the limit of ${formatBytes(limit)}.`, {
    hint: "Shorten it, or save it in a file and give the file's path.",
  });
}
