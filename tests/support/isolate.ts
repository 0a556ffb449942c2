// Runs before every test file, so that nothing a test starts can reach a live core, a real ledger or a real home.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

const INHERITED = /^(HC_|HERDR_|INTERCOM_|PI_|CLAUDE|ANTHROPIC_|CODEX_|OPENAI_|OPENCODE|GROK_|XAI_|XDG_|GIT_)/;
/** Settings of the test run itself. They name files, never an endpoint. */
const TEST_SETTINGS = /^(HC_SCHEMA|INTERCOM_TEST_.*)$/;

for (const name of Object.keys(process.env)) {
  if (INHERITED.test(name) && !TEST_SETTINGS.test(name)) delete process.env[name];
}

const home = realpathSync(mkdtempSync(join(tmpdir(), "ict-")));
const folders = {
  TMPDIR: "t",
  XDG_CACHE_HOME: ".cache",
  XDG_CONFIG_HOME: ".config",
  XDG_DATA_HOME: ".local/share",
  XDG_RUNTIME_DIR: "run",
  XDG_STATE_HOME: ".local/state",
};
for (const [name, folder] of Object.entries(folders)) {
  process.env[name] = join(home, folder);
  mkdirSync(join(home, folder), { recursive: true, mode: 0o700 });
}
process.env.HOME = home;
process.env.HC_SOCKET = join(home, "no-core.sock");
process.env.INTERCOM_STATE_DIR = join(home, "state");

afterAll(() => rmSync(home, { recursive: true, force: true, maxRetries: 3 }));
