// What a person reads before trusting a project.
import { projectConfigPath } from "../config/config.ts";
import type { Guarded, GuardedKey } from "./trust.ts";

const MEANINGS: Readonly<Record<GuardedKey, string>> = {
  "worktree.setup": "runs in each new worktree, and before each check",
  check: "must pass before work is merged",
  review: "the role that reviews each task",
  "merge.into": "the branch that work is merged into",
  "merge.auto": "whether a task that has passed is merged without your approval",
};

export interface Proposal {
  readonly root: string;
  /** The keys to show: those that the project sets, and trusted ones that it has removed. */
  readonly keys: readonly GuardedKey[];
  readonly project: Guarded;
  readonly own: Guarded;
  readonly wrapper: readonly string[];
}

export function describeProposal(proposal: Proposal): string {
  const { root, keys, project, own } = proposal;
  const inEffect = (key: GuardedKey): Guarded[GuardedKey] => (project[key] === undefined ? own[key] : project[key]);
  return [
    `The project's file ${exactly(projectConfigPath(root))} has these settings:`,
    ...keys.map((key) => describeSetting(key, project[key], own[key])),
    ...(inEffect("worktree.setup") || inEffect("check") ? [describeRisk(proposal)] : []),
    ...(inEffect("check") ? [] : ["There is no check, so work will be merged unchecked."]),
  ].join("\n\n");
}

function describeSetting(key: GuardedKey, value: Guarded[GuardedKey], own: Guarded[GuardedKey]): string {
  const replaces = value === undefined ? "Your own setting applies" : "It replaces your own setting";
  return [
    `  ${key} (${MEANINGS[key]})`,
    `    ${value === undefined ? "REMOVED since you trusted it" : value === null ? "null (none)" : exactly(value)}`,
    ...(own === undefined || own === value ? [] : [`    ${replaces}: ${exactly(own)}`]),
  ].join("\n");
}

function describeRisk({ wrapper }: Proposal): string {
  const access =
    wrapper.length > 0
      ? `Only your commands.wrapper confines them: ${exactly(wrapper)}`
      : "They run as you, with your files, your keys and your network.";
  return [
    "worktree.setup and check will run code that workers wrote, such as tests and",
    "install scripts, outside those workers' sandboxes and without asking again.",
    access,
    "They start at the top of a worktree, wherever the settings are kept.",
  ].join("\n");
}

/** As JSON in plain ASCII, so that no character can hide, move the cursor, or pass for another that looks like it. */
function exactly(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
