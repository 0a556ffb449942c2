import { dirname, join, resolve } from "node:path";
import { field } from "../../base/loose.ts";
import { packagePath } from "../../base/package.ts";
import type { Runtime } from "../../base/runtime.ts";
import { readJson, removeJson, setJson } from "../../settings/json-edit.ts";
import type { Part } from "../../settings/part.ts";
import type { Source } from "../../settings/source.ts";
import { PACKAGE_NAME, packageNameIn } from "../common/ownership.ts";
import type { SetupPlan, WiringRequest } from "../host.ts";
import { piHome } from "./home.ts";

export function piSetup({ runtime }: WiringRequest): SetupPlan {
  return { parts: [packagePart(runtime)], notes: () => ["Restart Pi, or give it /reload."] };
}

export function piSettingsPath(runtime: Runtime): string {
  return join(piHome(runtime), "settings.json");
}

/** Where each of Pi's packages comes from, in the order of its settings. */
export function piPackages(source: Source): string[] {
  const entries = [readJson(source, ["packages"], "array") ?? []].flat();
  return entries.map((entry) => String(field(entry, "source") ?? entry));
}

/** The entry that `pi install` would make. One that Pi fetched itself counts as ours, and stays as it is. */
function packagePart(runtime: Runtime): Part {
  const path = piSettingsPath(runtime);
  const folderOf = (entry: string): string | undefined =>
    /^[a-z]{3,}[:@]/.test(entry)
      ? undefined
      : resolve(
          dirname(path),
          entry.replace(/^~(?=[/\\])/, () => runtime.home),
        );
  const isOurs = (entry: string): boolean =>
    new RegExp(`[:/\\\\]${PACKAGE_NAME}(\\.git)?(@.*|/)?$`).test(entry) ||
    packageNameIn(folderOf(entry)) === PACKAGE_NAME;
  return {
    path,
    what: "the package",
    find(source) {
      const entry = piPackages(source).find(isOurs);
      return entry === undefined ? undefined : [folderOf(entry) ?? []].flat();
    },
    isTaken: () => false,
    add(source) {
      const entries = piPackages(source);
      const index = entries.findIndex(isOurs);
      const entry = entries[index];
      if (entry === undefined) return setJson(source.text, ["packages", entries.length], packagePath());
      if ((folderOf(entry) ?? packagePath()) === packagePath()) return source.text;
      const filtered = typeof field(readJson(source, ["packages"], "array"), index) === "object";
      return setJson(source.text, ["packages", index, ...(filtered ? ["source"] : [])], packagePath());
    },
    remove: (source, keep) =>
      piPackages(source).reduceRight(
        (text, entry, index) => (isOurs(entry) ? removeJson(text, ["packages", index], keep) : text),
        source.text,
      ),
  };
}
