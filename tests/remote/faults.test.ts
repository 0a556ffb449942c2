// Single cases of what tests/crash/machines.test.ts sweeps. They use the library, so that mutants reach them.
import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { commit, git } from "../support/git.ts";
import { ofAction, requestsTo, teamWithMachines } from "../support/machines.ts";
import { CLI, DEAF, OBEDIENT } from "../support/team.ts";

/** Changes the machine's replies on their way home. `edit` is a script for sed. */
const editReplies = ({ box }, edit: string) => box.install(`'${process.execPath}' '${CLI}' "$@" | sed '${edit}'`);

describe("an error tells of what the command's earlier calls have changed:", () => {
  test("a commit, if the line drops before it is fetched", async () => {
    const { lead, box } = await teamWithMachines();
    const { worktree } = await lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: DEAF });
    writeFiles(worktree.path, { "draft.txt": "x\n" });
    box.line.cutAt(ofAction("pack"), "before");

    expect((await lead.cli("merge", "api", "--commit-all")).error).toMatchObject({
      code: "machine_unavailable",
      changed: "partly",
      done: [{ kind: "work_committed", subject: git(worktree.path, "rev-parse", "HEAD") }],
    });
  });

  test("a handoff, if the line drops between the two calls of a close", async () => {
    const { lead, box, sandbox } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", argv: OBEDIENT });
    sandbox.faults.next(ofAction("prepare"), { after: () => box.line.cut() });

    expect((await lead.cli("worker", "close", "api")).error).toMatchObject({
      code: "machine_unavailable",
      changed: "partly",
      done: [{ kind: "handoff_saved", subject: "api" }],
    });
  });
});

describe("a merge that is killed once the machine has removed the worktree", () => {
  async function killedMerge(...flags: string[]) {
    const { lead, sandbox, root } = await teamWithMachines();
    const { worktree } = await lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: OBEDIENT });
    commit(worktree.path, { "api.txt": "x\n" });
    const { child, ended } = lead.start(["merge", "api", "--close", ...flags]);
    sandbox.faults.next(ofAction("forget"), { after: () => child.kill("SIGKILL") && ended });
    expect([(await ended).signal, existsSync(worktree.path)]).toEqual(["SIGKILL", false]);
    return { lead, tip: git(root, "rev-parse", "main") };
  }

  test.each([[[]], [["--squash"]]])("ends when it is given again %j", async (flags) => {
    const { lead, tip } = await killedMerge(...flags);
    expect((await lead.ok("merge", "api", "--close", ...flags)).workers).toMatchObject([
      { alreadyMerged: true, commit: tip },
    ]);
    expect(await lead.ok("status")).toMatchObject({ workers: [], leftovers: [] });
  });

  test("leaves no worker behind, once the machine has been read", async () => {
    const { lead } = await killedMerge();
    await expect.poll(() => lead.library.status()).toMatchObject({ workers: [], leftovers: [] });
  });
});

test("no commit is sent for a handoff that home lacks", async () => {
  const team = await teamWithMachines();
  const { lead, box } = team;
  await lead.library.startWorker({ name: "api", on: "box", argv: OBEDIENT });
  editReplies(team, 's/"handoffs":\\[/"handoffs":[],"lost":[/');

  await expect(lead.library.closeWorkers({ names: ["api"] })).rejects.toThrow("has not reached this machine");
  expect(box.terminal("t1").state).toBe("live");
});

test("mail that the machine has taken is not pushed again", async () => {
  const { lead, box } = await teamWithMachines();
  await lead.library.startWorker({ name: "api", on: "box", argv: DEAF });
  const cut = box.line.cutAt(ofAction("sync"), "after");
  await lead.library.send({ to: "api", text: "one" });
  await cut.done;
  box.line.restore();
  await lead.library.send({ to: "api", text: "two" });

  const pushed = requestsTo(box).flatMap(({ exchange }) => exchange.letters.map(({ text }) => text));
  expect(pushed).toEqual(["one", "two"]);
});

test("a start whose reply is lost is fenced, and not sent again", async () => {
  const { lead, box } = await teamWithMachines();
  const start = () => lead.library.startWorker({ name: "api", on: "box", argv: DEAF });
  box.line.cutAt(ofAction("open"), "after");
  await expect(start()).rejects.toMatchObject({ code: "outcome_unknown" });
  box.line.restore();

  await expect(start()).rejects.toMatchObject({ code: "fenced" });
  expect(box.calls.filter(ofAction("open"))).toHaveLength(1);
});

test("a wait and an ask end for a worker whose close is fenced here, and done there", async () => {
  const { lead, box } = await teamWithMachines();
  await lead.library.startWorker({ name: "api", on: "box", argv: OBEDIENT });
  box.line.cutAt(ofAction("commit"), "after");
  const { error } = await lead.cli("worker", "close", "api");
  box.line.restore();

  await expect(lead.library.ask({ to: "api", text: "Ready?", timeout: 20 })).rejects.toMatchObject({
    code: "recipient_gone",
  });
  expect(await lead.library.wait({ names: ["api"], timeout: 20 })).toMatchObject({
    ended: [{ name: "api", state: "exited", detail: "closed on box" }],
  });
  expect(await lead.ok("recover", error.details.fence)).toMatchObject({ outcome: "closed" });
});

test("mail that two replies bring is stored once", async () => {
  const { lead, puppet, sandbox } = await teamWithMachines();
  await (await puppet("api")).ok("send", "coordinator", "hello");
  const held = sandbox.faults.hold(ofAction("read"), "after");
  const late = lead.library.readWorker({ name: "api" });
  await held.reached;
  await lead.library.readWorker({ name: "api" });
  held.release();
  await late;

  expect((await lead.library.history({})).messages).toMatchObject([{ text: "hello" }]);
});
