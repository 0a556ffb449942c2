// The settings that point each agent at the scripted model, and keep it from calling home.
import { writeFiles } from "../support/files.ts";
import { MODEL_NAMES } from "../support/model.ts";

export const OFFLINE = {
  ANTHROPIC_AUTH_TOKEN: "none",
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
  DISABLE_AUTOUPDATER: "1",
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
  OPENCODE_DISABLE_MODELS_FETCH: "1",
  // OpenCode's plugins wait for an install that it tries at its start.
  npm_config_offline: "true",
  GROK_DISABLE_AUTOUPDATER: "1",
  GROK_FEEDBACK_ENABLED: "0",
  GROK_TELEMETRY_ENABLED: "0",
  GROK_TELEMETRY_TRACE_UPLOAD: "0",
  XAI_API_KEY: "none",
};

export interface HomeOptions {
  claudeSettings?: object;
  /** Top-level lines of Codex's config.toml. */
  codexConfig?: string;
  opencodeConfig?: object;
  /** What Grok does about a shell command. */
  grokShell?: "allow" | "ask";
  trusted?: boolean;
}

export function writeHome(home: string, root: string, url: string, options: HomeOptions) {
  const { claudeSettings, codexConfig = "", opencodeConfig, grokShell = "allow", trusted = true } = options;
  const models = Object.fromEntries(MODEL_NAMES.map((name) => [name, { limit: { context: 128_000, output: 4096 } }]));
  const grokModel = (name: string) =>
    `[model.${name}]\nmodel = "${name}"\nbase_url = "${url}/v1"\napi_key = "none"\ncontext_window = 128000\n`;
  writeFiles(home, {
    ".claude.json": {
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      projects: { [root]: { hasTrustDialogAccepted: trusted } },
    },
    ".claude/settings.json": { permissions: { defaultMode: "default" }, ...claudeSettings },
    ".codex/config.toml": `model = "m"
model_provider = "mock"
check_for_update_on_startup = false
${codexConfig}
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
[analytics]
enabled = false
[features]
apps = false
plugins = false
daemon_auto_start = false
${trusted ? `[projects.${JSON.stringify(root)}]\ntrust_level = "trusted"\n` : ""}`,
    ".config/opencode/opencode.json": {
      $schema: "https://opencode.ai/config.json",
      model: "mock/m",
      share: "disabled",
      provider: {
        mock: { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${url}/v1`, apiKey: "none" }, models },
      },
      ...opencodeConfig,
    },
    ".grok/config.toml": `[models]\ndefault = "m"\n[permission]\n${grokShell} = ["Bash"]\n${MODEL_NAMES.map(grokModel).join("")}`,
  });
}
