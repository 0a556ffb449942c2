// Run by commands.test.ts, with a listener as its inherited HC_SOCKET.
import { expect, test } from "vitest";
import { startCli, testTeam } from "../support/team.ts";

test("a command that was given no sandbox finds no core, and one that was finds its own", async () => {
  expect(await startCli(["--json", "layout"]).ended).toMatchObject({ code: 3 });
  const { lead } = await testTeam();
  expect((await lead.ok("layout")).spaces).toHaveLength(1);
});
