import { mkdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../support/folders.ts";
import { actor, DEAF, testTeam } from "../support/team.ts";

async function teamIn(folder: string) {
  const { sandbox, lead } = await testTeam();
  mkdirSync(folder, { recursive: true });
  const from = (cwd: string) => actor(sandbox, lead.address, { cwd });
  await from(folder).ok("worker", "start", "api", "--", ...DEAF);
  return { lead, from };
}

test.each([true, false])("a moved project's team is named from the new place and reached (link: %s)", async (link) => {
  const old = join(tempFolder(), "shop");
  const { from } = await teamIn(old);
  renameSync(old, `${old}-moved`);
  if (link) symlinkSync(`${old}-moved`, old);
  const there = from(`${old}-moved`);

  expect((await there.ok("status")).nearbyTeams).toEqual([{ root: old, relation: "moved" }]);
  expect((await there.text("status")).stdout).toContain(`--root ${old}`);
  expect((await there.cli("worker", "close", "api")).error.hint).toContain(`--root ${old}`);
  expect((await there.cli("wait")).error.hint).toContain(`--root ${old}`);

  await there.ok("--root", old, "worker", "close", "api", "--no-handoff");
  expect((await there.ok("status")).nearbyTeams).toEqual([]);
});

test("status at a repository's top names a team that began in a subfolder, and no stranger's", async () => {
  const top = tempFolder();
  const web = join(top, "packages", "web");
  const { lead, from } = await teamIn(web);
  expect((await from(top).ok("status")).nearbyTeams).toEqual([{ root: web, relation: "inside" }]);
  expect((await lead.ok("status")).nearbyTeams).toEqual([]);
});

test("a link to a team's folder still reaches that team", async () => {
  const real = join(tempFolder(), "shop");
  const { lead } = await teamIn(real);
  symlinkSync(real, `${real}-link`);
  expect(await lead.ok("--root", `${real}-link`, "status")).toMatchObject({ root: real, workers: [{ name: "api" }] });
});
