// The repository in which the demo's plan is run.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Runtime } from "../../base/runtime.ts";
import { userConfigPath } from "../../config/config.ts";
import { git } from "../../git/git.ts";

export const PLAN = `tasks:
  - name: orders
    task: Add a function that totals an order.
    role: author
  - name: receipt
    task: Print a receipt with the total.
    role: author
    after: [orders]
`;

/** The first `total` lacks a brace, and the first receipt its currency. Each is mended once it comes back. */
const AUTHOR = `while mail=$(intercom inbox --wait --json); do
  case $INTERCOM_WORKER$mail in
    *handoff_request*) intercom handoff "Nothing is left."; continue ;;
    orders*'"kind":"task"'*) echo 'total() { echo $(($1 + $2))' >total.sh ;;
    orders*) echo 'total() { echo $(($1 + $2)); }' >total.sh ;;
    *'"kind":"task"'*) echo '. ./total.sh; total "$@"' >receipt.sh ;;
    *) echo '. ./total.sh; echo "$(total "$@") EUR"' >receipt.sh ;;
  esac
  intercom report done
done
`;

const REVIEWER = `while mail=$(intercom inbox --wait --json); do
  case $mail in
    *handoff_request*) intercom handoff "Nothing is left." ;;
    *) if [ -e receipt.sh ] && ! grep -q EUR receipt.sh
       then intercom report changes_requested "Name the currency."
       else intercom report approved
       fi ;;
  esac
done
`;

/** It is the user's own, so it needs no trust. */
const CONFIG = {
  check: 'for file in *.sh; do sh -n "$file" || exit; done',
  review: "critic",
  roles: { author: { command: ["sh", "-c", AUTHOR] }, critic: { command: ["sh", "-c", REVIEWER] } },
};

/** Commits the root's files with the plan, and configures a check and a reviewer. */
export async function makeProject(runtime: Runtime, root: string): Promise<void> {
  const config = userConfigPath(runtime);
  mkdirSync(dirname(config), { recursive: true });
  writeFileSync(config, JSON.stringify(CONFIG));
  writeFileSync(join(root, "plan.yaml"), PLAN);
  const steps = [
    ["init", "--initial-branch=main"],
    ["config", "user.name", "Intercom demo"],
    ["config", "user.email", "demo@example.invalid"],
    ["add", "--all"],
    ["commit", "--message", "Start the shop"],
  ];
  for (const args of steps) await git(runtime, root, args);
}
