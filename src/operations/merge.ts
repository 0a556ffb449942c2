import * as z from "zod/mini";
import { commitId, onOff, optionalText, text } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { renderMerged } from "./render/merge.ts";

export const merge: Operation<"merge"> = {
  name: "merge",
  access: "lead",
  effect: "acts",
  input: {
    names: z.readonly(z.array(text)),
    into: optionalText,
    squash: onOff,
    check: optionalText,
    commitAll: onOff,
    head: commitId,
    close: onOff,
  },
  run: async (context, request) => {
    const { mergeWorkers } = await import("../merge/merge-workers.ts");
    return { workers: await mergeWorkers(context, request, renderMerged) };
  },
  render: ({ workers }) => workers.map(renderMerged).join("\n"),
  command: {
    summary: "check workers' branches and merge them",
    description: "Merge workers' branches in the order given. Each is merged only if the merged files pass the check.",
    fields: {
      names: "<name...>",
      into: { value: "branch", help: "the target (default: merge.into, or the branch that the work began on)" },
      squash: { help: "make one ordinary commit, not a merge commit" },
      check: { value: "line", help: "a shell line to run in place of the configured check" },
      commitAll: { help: "first commit whatever the worker has left uncommitted" },
      head: { value: "commit", help: "merge the worker only if it is at this commit" },
      close: { help: "then close and forget each merged worker" },
    },
  },
  tool: {
    name: "intercom_merge",
    description: "Merge workers' branches in order, if the result passes the user's check.",
    destructive: true,
    fields: { names: true, commitAll: "Commit their files first", close: "Then close and forget them" },
    run: (call, input) => call.merges.run(input),
  },
};
