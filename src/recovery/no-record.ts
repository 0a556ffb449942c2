import { IntercomError } from "../base/errors.ts";
import { forPerson, hint, step } from "../base/next-step.ts";
import { shellWord } from "../base/shell-word.ts";
import { shorten } from "../base/text.ts";

/** The team at `root` has nothing to recover under this id. `ownerRoot` is the team that has, if one does. */
export function noRecord(root: string, id: string, ownerRoot?: string): IntercomError {
  return new IntercomError("not_found", `The team at ${root} has no record "${shorten(id, 40)}".`, {
    hint:
      ownerRoot === undefined
        ? hint`${step("recover")} lists the ids.`
        : hint`It is another team's${forPerson(`: use \`--root ${shellWord(ownerRoot)}\``)}.`,
  });
}
