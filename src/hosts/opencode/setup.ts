import { fileURLToPath } from "node:url";
import type { Runtime } from "../../base/runtime.ts";
import type { Part } from "../../settings/part.ts";
import type { Source } from "../../settings/source.ts";
import { skillPart } from "../common/setup-parts.ts";
import type { SetupPlan, WiringRequest } from "../host.ts";
import { configFolder, loaderPath } from "./home.ts";
import { pluginUrl } from "./launch.ts";
import type { PluginOptions } from "./protocol.ts";

const HEADING = "// Loads herdr-intercom. Its set-up writes and removes this file.";
const PATHS = /from ("file:.*");[\s\S]*\{"node":(".*")\}/;

export function opencodeSetup({ runtime }: WiringRequest): SetupPlan {
  return { parts: [loaderPart(runtime), skillPart(configFolder(runtime))], notes: () => ["Restart OpenCode."] };
}

/** OpenCode loads every file in its folder of plugins, so none of the user's settings needs an edit. */
function loaderPart(runtime: Runtime): Part {
  const isOurs = ({ text }: Source): boolean => text.includes(HEADING);
  const options: PluginOptions = { node: runtime.execPath };
  return {
    path: loaderPath(runtime),
    what: "the plugin",
    isWholeFile: true,
    find(source) {
      const [, url, node] = PATHS.exec(source.text) ?? [];
      if (!isOurs(source)) return undefined;
      return url && node ? [fileURLToPath(JSON.parse(url)), JSON.parse(node)] : [];
    },
    isTaken: (source) => source.text !== "" && !isOurs(source),
    add: () =>
      [
        HEADING,
        `import intercom from ${JSON.stringify(pluginUrl())};`,
        `export default (input) => intercom(input, ${JSON.stringify(options)});`,
        "",
      ].join("\n"),
    remove: () => "",
  };
}
