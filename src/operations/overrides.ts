import { flagName } from "../base/next-step.ts";

/** The flags that turned a safety check off, as the log shows them. */
export function overridesOf(flags: Readonly<Record<string, boolean | readonly string[] | undefined>>): string[] {
  return Object.entries(flags).flatMap(([field, value]) => {
    if (typeof value === "object") return value.map((item) => `${flagName(field)} ${item}`);
    return value ? [flagName(field)] : [];
  });
}
