import { expect, onTestFinished, test } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { stateDirOf } from "../../src/ledger/place.ts";
import { DEAF, testTeam } from "../support/team.ts";

const RELEASED_TEXT = "The close was called off. You stay open, so carry on with anything unfinished.";

test.each([
  ["as the first release stored it", RELEASED_TEXT],
  ["whatever its words", "No close after all."],
])("a close withdraws the notice that an earlier one is off, %s, and no other notice", async (_, calledOff) => {
  const { lead } = await testTeam();
  const { id } = await lead.library.startWorker({ name: "api", argv: DEAF });
  const ledger = new Ledger(stateDirOf(currentRuntime({ env: lead.env })));
  onTestFinished(() => ledger.close());
  const address = { teamId: ledger.workers.find(id).teamId, sender: "intercom", recipient: id };
  const insert = (row) => ledger.messages.insert({ ...address, state: "queued", sentMs: Date.now(), ...row });
  insert({ kind: "notice", text: "You have moved from pi-intercom to Intercom." });
  insert({ kind: "handoff_request", state: "withdrawn", text: "You are about to be closed." });
  insert({ kind: "notice", text: calledOff });
  insert({ kind: "notice", about: "w0123456789", text: "web was closed." });

  await lead.library.closeWorkers({ names: ["api"], noHandoff: true });
  expect((await lead.library.history({ with: id })).messages).toMatchObject([
    { kind: "notice", state: "queued" },
    { kind: "handoff_request", state: "withdrawn" },
    { kind: "notice", state: "withdrawn", text: calledOff },
    { kind: "notice", state: "queued" },
  ]);
});
