export const ANSWERS = ["allow", "deny"] as const;
export type Answer = (typeof ANSWERS)[number];

/** One call of a tool, for which an agent asks a person's permission. */
export interface PermissionRequest {
  readonly tool: string;
  /** All that the agent says of the call. */
  readonly input: unknown;
}
