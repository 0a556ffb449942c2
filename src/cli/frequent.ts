/**
 * The commands that agents and scripts give again and again, by their module in commands/. Even code that never runs
 * takes time to load, so each of these modules has a bundle without the others.
 */
export const FREQUENT_COMMANDS = {
  hook: ["hook"],
  mail: ["send", "ask", "reply", "inbox", "wait", "report", "handoff"],
  status: ["status"],
  tab: ["tab"],
  worker: ["worker"],
} as const satisfies Record<string, readonly string[]>;

/** The command that the arguments name, read before any parser is loaded. Empty if there is none. */
export function commandWordOf(args: readonly string[]): string {
  return args.find((word, at) => word[0] !== "-" && !/^--(root|socket|session)$/.test(args[at - 1] ?? "")) ?? "";
}

/** The module that can answer these arguments alone. A request for help may be about any command. */
export function frequentModuleOf(args: readonly string[]): string | undefined {
  if (args.includes("--help") || args.includes("-h")) return undefined;
  const command = commandWordOf(args);
  if (command === "hook" && args[0] !== "hook") return undefined;
  return Object.entries<readonly string[]>(FREQUENT_COMMANDS).find(([, commands]) => commands.includes(command))?.[0];
}
