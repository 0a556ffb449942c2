import type { TeamScope } from "../team/scope.ts";
import { pendingOf as listPending } from "./recover.ts";
import type { PendingWork } from "./recoverable.ts";

/** @deprecated Use `pendingOf` in recover.ts. */
export function pendingOf(scope: TeamScope): PendingWork {
  return listPending(scope, null);
}
