// Finds the checkout that a team works in, or says why git can't use it.
import { hasCode, IntercomError } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import { type Checkout, checkoutOf } from "./repository.ts";

export async function projectCheckout(runtime: Runtime, root: string): Promise<Checkout> {
  return checkoutOf(runtime, root).catch((cause: unknown) => {
    if (!hasCode(cause, "wrong_state")) throw cause;
    throw new IntercomError("invalid_input", `A worktree needs a git repository at ${root}. ${cause.message}`, {
      hint: "Run `git init` and make a first commit, or start the worker without a worktree.",
      cause,
    });
  });
}
