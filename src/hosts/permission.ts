export const ANSWERS = ["allow", "deny"] as const;
export type Answer = (typeof ANSWERS)[number];

/** One call of a tool, for which an agent asks a person's permission. */
export interface PermissionRequest {
  readonly tool: string;
  /** All that the agent says of the call. */
  readonly input: unknown;
}

/** A worker's dialog, as it has just been looked at. */
export interface SeenDialog {
  readonly isAtDialog: boolean;
  /** Answers the request with that id, and returns whether the dialog has closed. */
  give(id: string, answer: Answer): Promise<boolean>;
}
