import type { NextStep } from "../base/next-step.ts";

/** docs/attention.md says what each one means. Later releases may add more. */
export type AttentionReason =
  | "dialog"
  | "question"
  | "stuck"
  | "hold"
  | "error"
  | "crash"
  | "lost"
  | "no_mail"
  | "fence"
  | "unfinished"
  | "no_tab"
  | "no_driver"
  | "machine";

/** Something that won't go on until someone acts. */
export interface Attention {
  /** It stays the same for as long as the cause lasts. */
  readonly id: string;
  readonly reason: AttentionReason;
  /** What it is about, such as a worker's or a task's name. */
  readonly subject: string;
  /** The ids of the worker, the task and the question that it is about, where it has them. */
  readonly worker: string | null;
  readonly task: string | null;
  readonly message: string | null;
  readonly text: string;
  /** When its cause began or, if that is unknown, when Intercom first saw it. */
  readonly since: string;
  readonly ageMs: number;
  /** False while it can be left to the coordinating agent. */
  readonly needsPerson: boolean;
  /** The command that deals with it and, for most, the same as data. */
  readonly command: string;
  readonly next: NextStep | null;
}

/** An entry as it is found, before its age and its reader are worked out. */
export interface Cause extends Pick<Attention, "id" | "reason" | "subject" | "text"> {
  readonly worker?: string | undefined;
  readonly task?: string | undefined;
  readonly message?: string | undefined;
  readonly sinceMs: number | null;
  readonly next: NextStep | string;
  /**
   * `person`: no agent can deal with it. `coordinator`: a coordinating agent gets the first chance.
   * `nobody_yet`: it often ends by itself soon.
   */
  readonly waitsFor: "person" | "coordinator" | "nobody_yet";
}
