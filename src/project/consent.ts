// Gives and revokes a person's trust. Only the command line calls this: it is no operation, so no tool or library can.
import { IntercomError } from "../base/errors.ts";
import { recordWrite } from "../base/journal.ts";
import { hint, step } from "../base/next-step.ts";
import { projectConfigPath, readConfigFiles } from "../config/config.ts";
import type { Client } from "../team/client.ts";
import { namedRoot, nearestTeam, realFolder } from "../team/root.ts";
import { assertPerson } from "./person.ts";
import { type GuardedKey, guardedIn, trustFor, untrustedKeys } from "./trust.ts";
import { describeProposal } from "./trust-prompt.ts";

export interface TrustResult {
  readonly root: string;
  readonly outcome: "trusted" | "already_trusted" | "nothing_to_trust" | "revoked" | "nothing_to_revoke";
  /** The settings that are trusted now. */
  readonly trusted: readonly string[];
}

/** The terminal at which a person answers. */
export interface Terminal {
  readonly isPresent: boolean;
  confirm(text: string, question: string): Promise<boolean>;
}

export async function trustProject(client: Client, terminal: Terminal): Promise<TrustResult> {
  const { runtime, ledger } = client;
  const root = rootForPerson(client, terminal);
  const files = readConfigFiles(runtime, root);
  const [project, own] = [guardedIn(files.project), guardedIn(files.user)];
  const shown = trustFor(root, project);
  const keys: readonly GuardedKey[] = untrustedKeys(root, project, ledger.trusts.of(root));
  if (keys.length === 0) {
    return { root, outcome: shown.keys.length > 0 ? "already_trusted" : "nothing_to_trust", trusted: shown.keys };
  }
  const text = describeProposal({ root, keys, project, own, wrapper: files.user.commands?.wrapper ?? [] });
  if (!(await terminal.confirm(text, "Trust these settings?"))) {
    throw new IntercomError("cancelled", "Not trusted.", {
      hint: "To trust them, give the command again and answer y.",
    });
  }
  if (trustFor(root, guardedIn(readConfigFiles(runtime, root).project)).digest !== shown.digest) {
    throw new IntercomError("untrusted", `Not trusted: ${projectConfigPath(root)} changed while you were reading it.`, {
      hint: hint`Run ${step("trust")} again to see it as it is now.`,
    });
  }
  ledger.durably(() => ledger.trusts.save(root, shown));
  recordWrite({ place: "trust", id: root, before: {}, after: {} });
  return { root, outcome: "trusted", trusted: shown.keys };
}

/**
 * It takes a person too: without the stored trust, a check that has been deleted would no longer hold up a merge.
 * It reads no file, so it works while the project's is broken.
 */
export function revokeTrust(client: Client, terminal: Terminal): TrustResult {
  const { ledger } = client;
  const root = rootForPerson(client, terminal);
  if (!ledger.trusts.of(root)) return { root, outcome: "nothing_to_revoke", trusted: [] };
  ledger.durably(() => ledger.trusts.remove(root));
  recordWrite({ place: "trust", id: root, before: {}, after: null });
  return { root, outcome: "revoked", trusted: [] };
}

export function renderTrust({ root, outcome, trusted }: TrustResult): string {
  const file = projectConfigPath(root);
  switch (outcome) {
    case "trusted":
      return trusted.length > 0
        ? `Trusted ${trusted.join(", ")} for ${root}. Changing or removing any of them undoes this.`
        : `Accepted the removal. ${file} now has no setting that needs trust.`;
    case "already_trusted":
      return `Already trusted for ${root}: ${trusted.join(", ")}.`;
    case "nothing_to_trust":
      return `Nothing to trust: no setting in ${file} needs it. For a team at another folder, give --root.`;
    case "revoked":
      return `Revoked your trust in ${root}. A command that is running now is not ended.`;
    case "nothing_to_revoke":
      return `Nothing to revoke: ${root} is not trusted. For a team at another folder, give --root.`;
  }
}

function rootForPerson(client: Client, terminal: Terminal): string {
  assertPerson(client.runtime, client.ledger);
  if (terminal.isPresent) return teamRootOf(client);
  throw new IntercomError(
    "not_allowed",
    "Only a person at a terminal can give or revoke trust, and there is no terminal here.",
    {
      hint: hint`Run ${step("trust")} in a terminal, with nothing piped in. A script can put the settings in the user's own configuration, which needs no trust.`,
    },
  );
}

/** The root that other commands would use here. Without core to choose between teams, the nearest is taken. */
function teamRootOf(client: Client): string {
  const { runtime, options, ledger } = client;
  if (options.root !== undefined) return namedRoot(client, options.root);
  const folder = realFolder(runtime, ".", "working directory");
  const roots = ledger.teams.coreIds().flatMap((coreId) => nearestTeam(ledger.teams, folder, coreId)?.root ?? []);
  return roots.sort((a, b) => b.length - a.length)[0] ?? folder;
}
