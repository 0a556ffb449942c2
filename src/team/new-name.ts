// Which names a new worker may have. A worker's name is its address, and says who sent its mail.
import { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { cleanLabel } from "../base/text.ts";
import { nameKey, RESERVED_NAMES } from "./names.ts";

export function cleanWorkerName(text: string): string {
  const name = cleanLabel("name", text, LIMITS.nameCharacters);
  const fault = nameFault(name);
  if (fault === undefined) return name;
  throw new IntercomError("invalid_input", `"${name}" ${fault}, so no worker can have it.`, {
    hint: "Choose another name.",
  });
}

/** Why no worker may have this name, as the end of a sentence about it. */
export function nameFault(name: string): string | undefined {
  if (RESERVED_NAMES.has(nameKey(name))) return "is an address of Intercom's own";
  const visible = [...nameKey(name).replace(/[\p{Default_Ignorable_Code_Point}\p{White_Space}\u2800]/gu, "")];
  if (visible.length === 0) return "shows nothing";
  const model = [...RESERVED_NAMES].find((reserved) => looksLike(visible, reserved));
  return model && `only looks like "${model}", an address of Intercom's own`;
}

/** What a name that is allowed will do to the team's addresses. */
export function nameWarnings(name: string): string[] {
  if (nameKey(name) === "all")
    return ['While the team has a worker named "all", mail to "all" reaches only that worker.'];
  return name.includes(",") ? [`Mail to "${name}" reaches this worker, and is not read as a list of names.`] : [];
}

/** These alphabets have twins of Latin letters. A word that mixes them into a reserved name has no other purpose. */
function looksLike(characters: readonly string[], reserved: string): boolean {
  const isTwin = (character: string): boolean =>
    /[\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Armenian}\p{sc=Cherokee}]/u.test(character);
  const same = characters.filter((character, index) => character === reserved[index]).length;
  return (
    characters.length === reserved.length && same > 0 && same + characters.filter(isTwin).length === reserved.length
  );
}
