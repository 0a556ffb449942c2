import { expect, test } from "vitest";
import { testTeam } from "../support/team.ts";

test("the history of a full-screen program is awaited for as long as core scrolls it", async () => {
  const { sandbox, lead } = await testTeam();
  const argv = ["sh", "-c", String.raw`printf '\033[?1049hdrawn'; cat`];
  const { terminal } = await lead.library.startWorker({ name: "api", argv });
  await expect.poll(() => sandbox.screen(terminal)).toContain("drawn");
  // This is longer than a read of the screen alone may take.
  sandbox.faults.slowReads(21_000);
  expect((await lead.ok("worker", "read", "api")).text).toBe("drawn");
  expect((await lead.ok("worker", "read", "api", "--lines", "50")).text).toBe("drawn");
}, 60_000);
