import { parseSince } from "../base/time.ts";
import { logged } from "../team/log.ts";
import { onOff, optionalText } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { renderCleaned } from "./render/clean.ts";

export const clean: Operation<"clean"> = {
  name: "clean",
  access: "lead",
  effect: "acts",
  input: { dryRun: onOff, olderThan: optionalText },
  run: async (context, { dryRun = false, olderThan }) => {
    const forgottenByMs = olderThan === undefined ? undefined : parseSince(olderThan, context.runtime.now());
    const cleaning = await import("../clean/clean.ts");
    const work = () => cleaning.clean(context, { dryRun, forgottenByMs });
    const detail = olderThan === undefined ? undefined : `older than ${olderThan}`;
    return dryRun ? work() : logged(context, { action: "clean", detail }, work);
  },
  render: renderCleaned,
  command: {
    description: "forget closed workers whose work is merged, and list what is kept",
    fields: {
      dryRun: { help: "only list what would be done" },
      olderThan: { value: "age", help: "also drop the history of workers forgotten this long ago, such as 30d" },
    },
  },
};
