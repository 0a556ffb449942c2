import { IntercomError } from "../base/errors.ts";
import { flag, type Hint, hint } from "../base/next-step.ts";
import type { Runtime } from "../base/runtime.ts";
import { printableLine } from "../base/text.ts";
import { type Tip, tipOfBranch } from "../git/build-merge.ts";
import { withSafeDrivers } from "../git/drivers.ts";
import { withoutHooks } from "../git/git.ts";
import { readUserSettings, signsCommits, withSettings } from "../git/merge-settings.ts";
import { projectCheckout } from "../git/project-checkout.ts";
import type { Checkout } from "../git/repository.ts";
import type { Context } from "../team/context.ts";

/** The team's checkout, where the git calls of a merge are made. */
export interface Site extends Checkout {
  /** Whoever is merging, git runs nothing that a worker wrote, and shows no commit in place of another. */
  readonly runtime: Runtime;
  /** The user has their commits signed. */
  readonly signs: boolean;
}

export async function siteOf(context: Context): Promise<Site> {
  const runtime = withSettings(withoutHooks(context.runtime), { "core.useReplaceRefs": "false" });
  const { root } = context.team;
  const [checkout, settings] = await Promise.all([projectCheckout(runtime, root), readUserSettings(runtime, root)]);
  return { ...checkout, runtime: withSafeDrivers(runtime, checkout.top, settings), signs: signsCommits(settings) };
}

/** `otherwise` is the caller's way to choose another target. */
export async function requireTip(
  { runtime, top }: Site,
  target: string,
  otherwise: Hint | string = hint`name another with ${flag("merge", "into")}`,
): Promise<Tip> {
  const tip = await tipOfBranch(runtime, top, target);
  if (tip) return tip;
  throw new IntercomError("not_found", `The repository at ${top} has no branch "${printableLine(target)}".`, {
    hint: hint`Make it with \`git branch\`, or ${otherwise}.`,
  });
}
