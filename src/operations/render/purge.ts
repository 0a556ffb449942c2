import { plural, printableLine } from "../../base/text.ts";
import { isAgent } from "../../hosts/registry.ts";
import type { Purge } from "../../worker/purge/purge.ts";
import type { Remnant } from "../../worker/purge/residue.ts";
import { lines } from "./text.ts";

const WHY: Readonly<Record<Remnant["why"], string>> = {
  owned: "written again since",
  name: "in its name",
  content: "inside a shared file",
  unreadable: "couldn't be searched",
};

export function renderPurge({ id, name, agent, purged, paths, rows, holders, remains, notes }: Purge): string {
  const counts = [
    plural(rows.messages, "message"),
    plural(rows.handoffs, "handoff"),
    plural(rows.records, "run"),
    plural(rows.events, "log line"),
  ];
  const noRemains = isAgent(agent) && "Nothing else in its agent's folders was found to bear its id.";
  return lines(
    purged ? `Purged ${name} (${id}). Deleted:` : `Purging ${name} (${id}) would delete:`,
    ...paths.map((path) => `  ${printableLine(path)}`),
    `  from the ledger: the worker, ${counts.join(", ")}`,
    ...holders.map(({ pid, reason }) => `Process ${pid} holds it now (${reason}).`),
    purged && (remains.length > 0 ? "Its id remains in:" : noRemains),
    ...remains.map(({ path, why }) => `  ${printableLine(path)} (${WHY[why]})`),
    ...notes,
  );
}
