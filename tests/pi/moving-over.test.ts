import { basename } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { piTranscripts } from "../support/pi.ts";
import { piTeam } from "./team.ts";

test("a session of a Pi that Intercom never ran is imported, resumed, closed and purged", async () => {
  const { sandbox, home, library, openPi, sees } = await piTeam();
  const old = await openPi([], { keep: false });
  old.enter("remember the walrus");
  await old.shows("ok");
  await expect.poll(() => piTranscripts(home)).toHaveLength(1);
  await sandbox.call("terminal.kill", { terminal: old.terminal });
  const [transcript] = piTranscripts(home);
  const sessionId = basename(transcript, ".jsonl").split("_")[1];
  const agents = [{ sessionId, name: "veteran", coordinator: false, handoff: { summary: "Half done." } }];
  writeFiles(sandbox.root, { ".pi-intercom/config.json": { version: 1, agents } });

  await library.importWorkers();
  await library.resumeWorkers({ names: ["veteran"], yes: true });
  expect((await sees("Half done.")).text).toContain("remember the walrus");
  await library.closeWorkers({ all: true });

  expect(await library.purgeWorker({ name: "veteran", yes: true })).toMatchObject({ paths: [transcript], remains: [] });
  expect(piTranscripts(home)).toEqual([]);
});
