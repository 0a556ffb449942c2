import { field, listOf } from "../../base/loose.ts";
import { type JsonPath, readJson, removeJson, setJson } from "../../settings/json-edit.ts";
import type { Part } from "../../settings/part.ts";
import type { Source } from "../../settings/source.ts";
import { pathsOf, runsIntercom } from "./ownership.ts";
import { HOOK_LABEL, type Hooks } from "./wiring.ts";

/** One of Intercom's hooks, where a file has it. */
interface Found {
  readonly event: string;
  readonly group: number;
  readonly index: number;
  readonly hook: unknown;
  /** Its group holds none of the user's hooks. */
  readonly apart: boolean;
}

/** Ours go last and are updated in place, because Codex remembers a reviewed hook by its position. */
export function hooksPart(path: string, hooks: Hooks): Part {
  return {
    path,
    what: "the hooks",
    find(source) {
      const found = findHooks(source);
      return found.length > 0 ? found.flatMap(({ hook }) => pathsOf(hook)) : undefined;
    },
    isTaken: () => false,
    add(source) {
      const ownGroup = (within: Source, event: string): number | undefined =>
        findHooks(within).find((found) => found.event === event && found.apart)?.group;
      let text = removeHooks(source, ({ event, group }) => !(event in hooks) || group !== ownGroup(source, event));
      for (const [event, group] of Object.entries(hooks)) {
        const edited = { path, text };
        text = setJson(text, ["hooks", event, ownGroup(edited, event) ?? groupsOf(edited, event).length], group);
      }
      return text;
    },
    remove: (source, keep) => removeHooks(source, () => true, keep),
  };
}

function removeHooks(source: Source, isUnwanted: (found: Found) => boolean, keep: readonly JsonPath[] = []): string {
  return findHooks(source)
    .filter((found) => isUnwanted(found) && !(found.apart && found.index > 0))
    .reduceRight(
      (text, { event, group, index, apart }) =>
        removeJson(text, ["hooks", event, group, ...(apart ? [] : ["hooks", index])], keep),
      source.text,
    );
}

function findHooks(source: Source): Found[] {
  const isOurs = (hook: unknown): boolean => field(hook, "statusMessage") === HOOK_LABEL && runsIntercom(hook, "hook");
  return Object.entries(readJson(source, ["hooks"], "object") ?? {}).flatMap(([event, groups]) =>
    listOf(groups).flatMap((entry, group) => {
      const all = listOf(field(entry, "hooks"));
      return all.flatMap((hook, index) =>
        isOurs(hook) ? [{ event, group, index, hook, apart: all.every(isOurs) }] : [],
      );
    }),
  );
}

const groupsOf = (source: Source, event: string): unknown[] => listOf(readJson(source, ["hooks", event], "array"));
