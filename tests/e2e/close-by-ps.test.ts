// The route that macOS takes, run here with the real ps.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { runOperation } from "../../src/operations/run.ts";
import { workerClose, workerStart } from "../../src/operations/worker.ts";
import { Client } from "../../src/team/client.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { DEAF, testTeam } from "../support/team.ts";

/** A command worker that takes the same route itself, and answers the request for its handoff. */
const WORKER = `
const from = (path) => import(new URL(path, ${JSON.stringify(import.meta.url)}));
Object.defineProperty(process, "platform", { value: "darwin" });
const intercom = (await from("../../dist/index.js")).createIntercom();
for (;;) {
  const { messages } = await intercom.inbox({ wait: true });
  if (messages.some(({ kind }) => kind === "handoff_request")) await intercom.handoff({ summary: "all done" });
}`;

/** The real ps behind a filter that `setFilter` can change. */
async function teamWithPs(filter, argv = [process.execPath, "--input-type=module", "-e", WORKER]) {
  const { sandbox, lead } = await testTeam();
  const bin = tempFolder();
  const setFilter = (sed) => {
    const script = `#!/bin/sh\nout=$(${findProgram(currentRuntime(), "ps")} "$@") || exit\nprintf '%s\\n' "$out" | sed -E '${sed}'\n`;
    chmodSync(join(writeFiles(bin, { ps: script }), "ps"), 0o755);
  };
  if (filter !== undefined) setFilter(filter);
  const env = { ...lead.env, PATH: `${bin}:${lead.env.PATH}` };
  const client = new Client(currentRuntime({ env, cwd: sandbox.root, platform: "darwin" }));
  onTestFinished(() => client.close());
  await runOperation(client, workerStart, { name: "api", argv });
  return { sandbox, setFilter, close: () => runOperation(client, workerClose, { names: ["api"] }) };
}

const DATE = "[A-Z][a-z]{2} [A-Z][a-z]{2} +[0-9]+ ([0-9:]{8} [0-9]{4})";

test.each([
  ["the real ps", undefined],
  // This process is the closer, and remembers its own start.
  ["BSD's padding and a single-digit day", `/^ *${process.pid} /!s/${DATE}/Sat Jan  3 \\1    /`],
])("a worker is closed by %s, and the result names the weaker proof", async (_, filter) => {
  const { close } = await teamWithPs(filter);
  const result = await close();
  expect(result.workers).toMatchObject([{ stopped: true, handoff: { summary: "all done" } }]);
  expect(result.workers[0].proofs).toEqual(expect.arrayContaining(["process_identity_by_ps", "process_gone"]));
  expect(result.workers[0].proofs).not.toContain("process_identity");
  expect(workerClose.render(result)).toContain("the weaker proof");
});

test("nothing is stopped when ps prints something else", async () => {
  // A worker that used this ps itself could die of it first.
  const { sandbox, setFilter, close } = await teamWithPs(undefined, DEAF);
  setFilter(`s/${DATE}/yesterday/`);
  await expect(close()).rejects.toMatchObject({ code: "access_denied", changed: "nothing" });
  expect(sandbox.clientCalls("terminal.kill")).toEqual([]);
});
