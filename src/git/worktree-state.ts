import type { Runtime } from "../base/runtime.ts";
import { checkoutOf } from "./repository.ts";

export { describeFiles } from "./account.ts";

/** If a worktree has lost its `.git` file, git would report on the enclosing repository instead. */
export async function assertCheckedOut(runtime: Runtime, path: string): Promise<void> {
  const { top } = await checkoutOf(runtime, path);
  if (top.normalize() !== path.normalize()) throw new Error(`${path} is no longer a git worktree.`);
}
