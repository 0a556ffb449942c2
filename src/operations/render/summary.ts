import { formatAge, plural, printableLine, shorten, shortId } from "../../base/text.ts";
import { localTime } from "../../base/time.ts";
import { describeAccount, describeBranch } from "../../git/account.ts";
import type { LeftWork, Summary, Work } from "../../status/summary.ts";
import type { Rooted } from "../../team/root.ts";
import { describeUsage } from "../../worker/usage-words.ts";
import { joined, lines, located, withMachine } from "./text.ts";

const SUMMARY_CHARACTERS = 300;

/** How one kind of text marks its parts. `text` and `code` take one line that someone else may have written. */
interface Markup {
  heading(level: 1 | 2, title: string): string;
  text(line: string): string;
  code(line: string): string;
  quote(line: string): string;
  readonly bullet: string;
}

export const PLAIN: Markup = {
  heading: (level, title) => (level === 1 ? title : `${title}:`),
  text: (line) => line,
  code: (line) => line,
  quote: (line) => `| ${line}`,
  bullet: "  ",
};

export const MARKDOWN: Markup = {
  heading: (level, title) => `${"#".repeat(level)} ${title}${level === 1 ? "" : "\n"}`,
  // A backslash before any punctuation makes it plain text. These are the marks that begin something, or name someone.
  text: (line) => line.replace(/[\\`*_[\]<>|~&#@$]|^[-+=]|(?<=^\d+)[.)]/g, "\\$&"),
  code: (line) => (line.includes("`") ? MARKDOWN.text(line) : `\`${line}\``),
  quote: (line) => `> ${MARKDOWN.text(line)}`,
  bullet: "- ",
};

export function renderSummary(summary: Rooted<Summary>, markup: Markup): string {
  const { root, since, merged, ended, left, leftovers, reviewRounds, waitedForPersonMs, usage } = summary;
  const code = (line: string): string => markup.code(printableLine(line));
  const item = (heading: string, ...details: (string | false | null | undefined)[]): string =>
    lines(markup.bullet + heading, ...details.map((line) => line && `  ${markup.bullet}${line}`));
  const work = (each: Work, outcome: string, ...details: (string | false | null | undefined)[]): string => {
    const rounds = each.reviewRounds > 0 && plural(each.reviewRounds, "review round");
    const said = shorten(printableLine(each.summary), SUMMARY_CHARACTERS);
    const used = describeUsage({ ...each.usage, contextTokens: null });
    const heading = `${markup.text(printableLine(withMachine(each.name, each.machine)))}: ${joined("; ", outcome, rounds, used && markup.text(used))}`;
    return item(heading, ...details, said && markup.quote(said));
  };
  const leftItem = (each: LeftWork): string => {
    const { state, held, report, worktree } = each;
    return work(
      each,
      joined(", ", state, held && `held (${markup.text(held.reason)})`, report && `reported ${markup.text(report)}`),
      worktree &&
        `${code(located(each.machine, worktree.path))} (${markup.text(describeBranch(worktree.detached ? null : worktree.branch))})`,
      worktree && markup.text(describeAccount(worktree.git)),
      held && `next: ${code(held.command)}`,
    );
  };
  const section = (title: string, items: readonly string[], ifNone?: string): string | undefined =>
    items.length > 0 ? lines(markup.heading(2, `${title} (${items.length})`), ...items) : ifNone;

  const period = since === null ? "" : `, since ${localTime(Date.parse(since))}`;
  return joined(
    "\n\n",
    markup.heading(1, `Team ${code(root)}${period}`),
    section(
      "Merged",
      merged.map((each) => work(each, `into ${code(each.target)} as ${code(shortId(each.commit))}`)),
      "Nothing was merged.",
    ),
    section(
      "Ended without a merge",
      ended.map((each) => work(each, each.state)),
    ),
    section(
      "Left",
      [
        ...left.map(leftItem),
        ...leftovers.map(({ name, machine, worktree, branch }) =>
          item(
            `${markup.text(printableLine(withMachine(name, machine)))}: forgotten`,
            worktree && code(located(machine, worktree)),
            branch && `branch ${code(branch)}`,
          ),
        ),
      ],
      "Nothing is left.",
    ),
    lines(
      markup.heading(2, "In all"),
      item(`Review rounds: ${reviewRounds}`),
      item(`Waiting for a person: ${formatDuration(waitedForPersonMs)}`),
      item(`Used: ${markup.text(describeUsage(usage) ?? "unknown")}`),
    ),
  );
}

/** Such as `40s`, `12m` or `9h 30m`. */
function formatDuration(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60 ? formatAge(ms) : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}
