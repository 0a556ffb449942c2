/** The command that the arguments name, read before any parser is loaded. Empty if there is none. */
export function commandWordOf(args: readonly string[]): string {
  return args.find((word, at) => word[0] !== "-" && !/^--(root|socket|session)$/.test(args[at - 1] ?? "")) ?? "";
}
