// Gives each worktree ten ports of its own, so that servers and tests in different worktrees can run at once.
import { existsSync } from "node:fs";
import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { canonicalPath } from "../base/paths.ts";
import type { PortBlock } from "../ledger/ports.ts";
import type { TeamScope } from "../team/scope.ts";

/** Above the ports that development servers favour, and below those that systems give to outgoing connections. */
const FIRST_PORT = 21_000;
const LAST_PORT = 31_999;
const BLOCK_SIZE = 10;

/** The first of a worktree's ports. It is chosen at the first call, for which the folder need not exist yet. */
export function portOf({ ledger }: Pick<TeamScope, "ledger">, worktreePath: string): number {
  const path = keyOf(worktreePath);
  const allocate = (): number => {
    const first = ledger.ports.of(path) ?? freeBlock(ledger.ports.all());
    ledger.ports.assign({ first, path });
    return first;
  };
  return ledger.ports.of(path) ?? ledger.transaction(allocate);
}

export function releasePort({ ledger }: Pick<TeamScope, "ledger">, worktreePath: string): void {
  ledger.ports.release(keyOf(worktreePath));
}

function keyOf(worktreePath: string): string {
  return canonicalPath(worktreePath);
}

/** A missing folder may be one that is about to be made, so its ports are taken only when no others are left. */
function freeBlock(blocks: readonly PortBlock[]): number {
  const taken = new Set(blocks.map(({ first }) => first));
  for (let first = FIRST_PORT; first < LAST_PORT; first += BLOCK_SIZE) {
    if (!taken.has(first)) return first;
  }
  const abandoned = blocks.find(({ path }) => !existsSync(path));
  if (abandoned) return abandoned.first;
  throw new IntercomError(
    "limit_exceeded",
    `Your ${blocks.length} worktrees have all the ports that Intercom gives out.`,
    {
      hint: hint`Remove one that you no longer need, with ${step("worker forget", {}, "name")}.`,
    },
  );
}
