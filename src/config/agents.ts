/** The coding agents that Intercom can start, by the names that users give them. */
export const AGENTS = ["pi", "claude", "codex"] as const;

export type Agent = (typeof AGENTS)[number];
