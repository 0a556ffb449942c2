// Checking whether a process lives reads /proc or runs `ps`. That is too slow to do for each of many rows, or while
// other processes wait for a lock. All work here is synchronous, so an answer is never kept for long.

export type Liveness = "alive" | "gone" | "reused" | "unknown";

/** The answers so far, by process. Undefined outside `checkingEachOnce`. */
let answers: Map<string, Liveness> | undefined;
/** The checks that must wait until the lock is released. Undefined while none is held. */
let postponed: Map<string, () => Liveness> | undefined;

class ChecksPostponed extends Error {}

/** Runs `check`, unless the process that `key` names has been checked already or a lock is held. */
export function checked(key: string, check: () => Liveness): Liveness {
  const known = answers?.get(key);
  if (known) return known;
  if (postponed) {
    postponed.set(key, check);
    // A stand-in, so that the work goes on and asks about its other processes too. Its result is thrown away.
    return "alive";
  }
  const answer = check();
  answers?.set(key, answer);
  return answer;
}

/** Runs `work`, and checks each process at most once during it. */
export function checkingEachOnce<T>(work: () => T): T {
  if (answers) return work();
  answers = new Map();
  try {
    return work();
  } finally {
    answers = undefined;
  }
}

/**
 * Runs `work` in `transaction`, and checks no process meanwhile. If `work` asks about one, the transaction is rolled
 * back, the process is checked, and `work` runs again.
 */
export function checkingOutside<T>(transaction: (work: () => T) => T, work: () => T): T {
  return checkingEachOnce(() => {
    for (;;) {
      const checks = new Map<string, () => Liveness>();
      try {
        return transaction(() => postponingTo(checks, work));
      } catch (error) {
        if (checks.size === 0) throw error;
        for (const [key, check] of checks) answers?.set(key, check());
      }
    }
  });
}

function postponingTo<T>(checks: Map<string, () => Liveness>, work: () => T): T {
  const outer = postponed;
  postponed = checks;
  try {
    const result = work();
    if (checks.size > 0) throw new ChecksPostponed();
    return result;
  } finally {
    postponed = outer;
  }
}
