// An agent can cut mail that is within its route's limit, as when the user has lowered that limit. Such a message is
// handed over again in smaller pages, so the ledger counts its cuts.
import type { Ledger } from "../ledger/ledger.ts";
import type { Envelope } from "../ledger/messages.ts";

export function cutsOf({ database }: Ledger, id: number): number {
  return database.get<{ cuts: number | null }>("SELECT cuts FROM messages WHERE id = ?", id)?.cuts ?? 0;
}

/** It also ends the claim, so that a cut counts once however many processes see it. */
export function countCut({ database }: Ledger, { id, claim }: Envelope): void {
  const sql = "UPDATE messages SET cuts = ifnull(cuts, 0) + 1, claim = NULL WHERE id = ? AND claim = ?";
  database.run(sql, id, JSON.stringify(claim));
}
