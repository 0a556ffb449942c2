import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { renderSetup, setUp } from "../../src/setup/setup.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";

function homeWith(files = {}) {
  const home = writeFiles(tempFolder(), files);
  const env = { HOME: home, INTERCOM_STATE_DIR: tempFolder() };
  return {
    listing: async (agent, runtime = {}) =>
      renderSetup(await setUp(currentRuntime({ env, cwd: home, ...runtime }), agent, {})),
    edit: (name, change) => writeFiles(home, { [name]: change(readFileSync(join(home, name), "utf8")) }),
  };
}

test("an update names each value that changes, and none of the user's in the same list", async () => {
  const { listing, edit } = homeWith();
  await listing("codex");
  edit(".codex/config.toml", (text) =>
    text.replace(', "codex"]', "]").replace(/env_vars = \["\w+"/, 'env_vars = ["MY_SECRET"'),
  );
  const text = await listing("codex");
  expect(text.match(/^[+-] .*/gm)).toEqual([
    '+ mcp_servers.intercom.args: "codex"',
    expect.stringMatching(/^\+ mcp_servers\.intercom\.env_vars: "\w+"$/),
  ]);
  expect(text).not.toContain("MY_SECRET");
});

test("an update of a file on one line shows no value of the user's, even one that it drops", async () => {
  const { listing, edit } = homeWith({ ".claude/settings.json": '{"env":{"KEY":"secret-1"}}' });
  await listing("claude", { execPath: "/gone/node" });
  edit(".claude/settings.json", (text) => {
    const settings = JSON.parse(text);
    settings.hooks.Stop[0].hooks[0].token = "secret-2";
    return JSON.stringify(settings);
  });
  const text = await listing("claude");
  expect(text).toContain('- mcpServers.intercom.command: "/gone/node"\n');
  expect(text).toContain("- hooks.Stop.hooks.token\n");
  expect(text).not.toContain("secret-");
});

test("an addition to a list on one line is shown without the comma before it", async () => {
  const { listing } = homeWith({ ".pi/agent/settings.json": '{"packages":["npm:theirs"]}' });
  expect((await listing("pi")).match(/^[+-] .*/gm)).toEqual([expect.stringMatching(/^\+ "[^,]+"$/)]);
});
