import { pathToFileURL } from "node:url";
import { IntercomError } from "../../base/errors.ts";
import { hint, step } from "../../base/next-step.ts";
import { packagePath } from "../../base/package.ts";
import type { Runtime } from "../../base/runtime.ts";
import { readSaved } from "../common/saved.ts";
import type { Launch, LaunchRequest } from "../host.ts";
import { loaderPath } from "./home.ts";
import type { PluginOptions } from "./protocol.ts";

export function launchOpencode({ runtime, model, conversation, resumeFrom, args }: LaunchRequest): Launch {
  return {
    args: [
      ...(resumeFrom && conversation ? ["--session", conversation] : []),
      ...(model ? ["--model", model] : []),
      ...args,
    ],
    env: pluginVariables(runtime),
  };
}

export function pluginUrl(): string {
  return pathToFileURL(packagePath("dist", "opencode.js")).href;
}

/** The user's own value is never copied into a launch: it can hold keys, and a launch's variables are stored. */
function pluginVariables(runtime: Runtime): Launch["env"] {
  const options: PluginOptions = { node: runtime.execPath };
  const ours = JSON.stringify({ plugin: [[pluginUrl(), options]] });
  if ((runtime.env.OPENCODE_CONFIG_CONTENT || ours) === ours) return { OPENCODE_CONFIG_CONTENT: ours };
  if (readSaved(loaderPath(runtime), ({ text }) => text.includes(pluginUrl()))) return {};
  throw new IntercomError("invalid_input", "OPENCODE_CONFIG_CONTENT is set, and this worker needs it for its plugin.", {
    hint: hint`Run ${step("setup", { target: "opencode" })}, which adds the plugin to your own settings, or unset it.`,
  });
}
