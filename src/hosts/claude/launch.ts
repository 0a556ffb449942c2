import { join } from "node:path";
import { IntercomError } from "../../base/errors.ts";
import { field } from "../../base/loose.ts";
import { hint, step } from "../../base/next-step.ts";
import { freeServerName, hasSavedHooks, readSaved, withParents } from "../common/saved.ts";
import { hookSettings, WORKER_TOOLS } from "../common/wiring.ts";
import type { Launch, LaunchRequest } from "../host.ts";
import { claudeHome, claudeStatePath } from "./home.ts";
import { ARGS_FORM, claudeHooks, claudeServer, mailHooks } from "./wiring.ts";

export function launchClaude(request: LaunchRequest): Launch {
  const { runtime, name, model, conversation, resumeFrom } = request;
  // Without `alwaysLoad` the model must search for the tools, and its first prompt doesn't wait for the server.
  const server = { ...claudeServer(runtime), alwaysLoad: true };
  const serverName = freeServerName(savedServers(request));
  const args = [
    ...["--mcp-config", JSON.stringify({ mcpServers: { [serverName]: server } })],
    ...["--allowedTools", WORKER_TOOLS.map((tool) => `mcp__${serverName}__${tool}`).join()],
    ...(conversation ? [resumeFrom ? "--resume" : "--session-id", conversation] : []),
    `--name=${name}`,
    ...(model ? ["--model", model] : []),
    ...argsWithHooks(request),
  ];
  // Claude Code would move a question to the background after two minutes, and carry on without its answer.
  return { args, env: { CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: "0" } };
}

/** The user's servers, their own for this project, and the project's. */
function savedServers({ runtime, cwd }: LaunchRequest): unknown[] {
  const state = readSaved(claudeStatePath(runtime));
  const ofProject = (folder: string): unknown[] => [
    field(field(state, "projects"), folder),
    readSaved(join(folder, ".mcp.json")),
  ];
  return [state, ...withParents(cwd).flatMap(ofProject)].map((settings) => field(settings, "mcpServers"));
}

/** Claude Code takes only the last `--settings`, so ours must be merged into the user's own. */
function argsWithHooks({ runtime, args }: LaunchRequest): readonly string[] {
  const saved = join(claudeHome(runtime), "settings.json");
  const hasEarlierForm = hasSavedHooks(saved, runtime, (each) => mailHooks(each, ARGS_FORM));
  // Claude Code runs a hook twice unless both definitions are equal.
  const hooks = claudeHooks(runtime, hasEarlierForm ? ARGS_FORM : undefined);
  const split = args.flatMap((arg) =>
    arg.startsWith("--settings=") ? ["--settings", arg.slice("--settings=".length)] : arg,
  );
  const at = split.lastIndexOf("--settings") + 1;
  if (at === 0) return ["--settings", JSON.stringify({ hooks: hookSettings(hooks) }), ...args];
  if (hasEarlierForm || hasSavedHooks(saved, runtime, mailHooks)) return args;
  const theirs = inlineSettings(split[at] ?? "");
  return split.with(at, JSON.stringify({ ...theirs, hooks: hookSettings(hooks, field(theirs, "hooks")) }));
}

/** A settings file is never copied into the arguments: it can hold keys, and core saves a program's arguments. */
function inlineSettings(value: string): object {
  try {
    return Object(JSON.parse(value));
  } catch (cause) {
    throw new IntercomError("invalid_input", "A --settings file would replace the hooks that this worker needs.", {
      hint: hint`Run ${step("setup", { target: "claude" })}, which puts the hooks in your own settings, or give --settings as JSON.`,
      cause,
    });
  }
}
