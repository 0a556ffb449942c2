import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withMergeLock } from "../../src/merge/lock.ts";
import { settleMoves } from "../../src/merge/move.ts";
import { reportingChanges } from "../../src/team/changes.ts";
import { git } from "../support/git.ts";
import { locksIn, read, rig, sh, snapshot, statusOf } from "./rig.ts";

const MERGED = { kind: "merged", warnings: [] };
const OTHER_WORK = "echo other > other.txt";

/** What git has done to the checkout at each moment of an update. It removes first, and writes the index last. */
const MOMENTS = {
  "before the first file": ":",
  "between two files": "rm old.txt; mkdir new; echo new > new/file.txt",
  "with a file deleted": "rm old.txt one.txt; mkdir new; echo new > new/file.txt",
  "with a file empty": "rm old.txt; mkdir new; echo new > new/file.txt; : > one.txt",
  "after the index": "git read-tree -mu $T $M",
};

async function crashed(moment: keyof typeof MOMENTS = "after the index") {
  const world = await rig();
  const request = world.build();
  const other = { ...world.build(OTHER_WORK), workerId: "docs" };
  sh(world.root, "echo mine > src/a.txt; echo draft > draft.txt");
  const [clean, status] = [snapshot(world.root), statusOf(world.root)];
  const id = world.died(request);
  sh(world.root, `T=${request.tip} M=${request.commit}; ${MOMENTS[moment]}`);
  return { ...world, request, other, clean, status, id };
}

test.for(Object.keys(MOMENTS))("a move that died %s is finished by recover", async (moment) => {
  const { lead, root, request, id, status, states, tipOf } = await crashed(moment);
  expect(await lead.library.recover({ id })).toMatchObject({ outcome: "merged", note: null });
  expect([tipOf(), statusOf(root), states()]).toEqual([request.commit, status, ["merged"]]);
  expect(await lead.library.recover({ id })).toMatchObject({ outcome: "nothing_to_do" });
});

test.for(Object.keys(MOMENTS))("a move that died %s leaves nothing after another worker's merge", async (moment) => {
  const { root, other, move, status, states, tipOf } = await crashed(moment);
  expect(await move(other)).toEqual(MERGED);
  expect([tipOf(), statusOf(root), states()]).toEqual([other.commit, status, ["dropped", "merged"]]);
});

test("it shows in status, doctor and recover, which change nothing, and giving it up takes its files back", async () => {
  const { lead, root, id, clean, context, request } = await crashed();
  const before = snapshot(root);
  expect((await lead.text("status")).stdout).toContain("the merge of api into main (unfinished, ");
  expect((await lead.text("doctor")).stdout).toMatch(/warn .*the merge of api into main.*intercom recover/);
  expect((await lead.library.fences()).unfinished[0].evidence).toEqual([
    expect.stringContaining("main is still at"),
    expect.stringContaining(": new/file.txt, old.txt, one.txt, two.txt."),
  ]);
  await withMergeLock(context, request.repository, async () => {
    expect(await settleMoves(context, request.repository)).toEqual([]);
    expect((await lead.library.status()).unfinished, "while a merge runs").toEqual([]);
  });
  expect(snapshot(root)).toEqual(before);

  expect((await lead.text("recover", id, "--abandon")).stdout).toContain("taken back");
  expect([snapshot(root), (await lead.library.status()).unfinished]).toEqual([clean, []]);
});

test("an edit on top of the merge's file survives the same work's next merge", async () => {
  const { root, request, move, states } = await crashed();
  const again = {
    ...request,
    commit: git(root, "commit-tree", `${request.head}^{tree}`, "-p", request.tip, "-m", "Squash"),
  };
  sh(root, "echo mine >> one.txt");
  expect(await move(again)).toEqual(MERGED);
  expect([git(root, "diff", "HEAD", "--name-only"), read(root, "one.txt")]).toEqual([
    "one.txt\nsrc/a.txt",
    "ONE\nmine\n",
  ]);
  expect(states()).toEqual(["dropped", "merged"]);
});

test("what the person has edited, staged or deleted since survives another worker's merge", async () => {
  const { root, other, move } = await crashed();
  sh(root, "echo mine >> new/file.txt; echo staged > one.txt; git add one.txt; rm two.txt; echo back > old.txt");
  const warning = expect.stringMatching(/may hold its changes: new\/file.txt, old.txt, two.txt\.$/);
  expect(await move(other)).toEqual({ kind: "merged", warnings: [warning] });
  expect(statusOf(root)).toBe(" M old.txt\nM  one.txt\n M src/a.txt\n D two.txt\n?? draft.txt\n?? new/file.txt\n");
  expect(sh(root, "cat new/file.txt one.txt old.txt")).toBe("new\nmine\nstaged\nback\n");
});

test("a file that the person deleted before git began stays deleted", async () => {
  const { lead, root, id } = await crashed("before the first file");
  sh(root, "rm one.txt");
  await expect(lead.library.recover({ id })).rejects.toMatchObject({ code: "checkout_busy", changed: "nothing" });
  expect(statusOf(root)).toContain(" D one.txt");
});

test("a change that the person had staged before the move is not taken back", async () => {
  const { lead, root, build, died } = await rig();
  const request = build();
  sh(root, "echo ONE > one.txt; git add one.txt");
  const id = died(request, { spared: ["one.txt"] });
  git(root, "read-tree", "-mu", request.tip, request.commit);
  await lead.library.recover({ id, abandon: true });
  expect(statusOf(root)).toBe("M  one.txt\n");
});

test("if the target has moved on, recover keeps the person's commit and takes the rest back", async () => {
  const { lead, root, id, tipOf } = await crashed();
  git(root, "commit", "-m", "Mine", "src/a.txt", "one.txt");
  const mine = tipOf();
  expect((await lead.library.fences()).unfinished[0].evidence[0]).toContain("has moved on");
  expect(await lead.library.recover({ id })).toMatchObject({
    outcome: "abandoned",
    note: expect.stringContaining("again"),
  });
  expect([tipOf(), statusOf(root), read(root, "one.txt")]).toEqual([mine, "?? draft.txt\n", "ONE\n"]);
});

test("files that the person carried to another branch are taken back there", async () => {
  const { lead, root, id, clean, request, tipOf } = await crashed();
  git(root, "switch", "-c", "topic");
  expect(await lead.library.recover({ id })).toMatchObject({ outcome: "merged" });
  expect([tipOf(), snapshot(root)]).toEqual([request.commit, clean]);
});

test("a move that reached the target is only recorded, even if it is given up", async () => {
  const { lead, root, id, request, context, died, states } = await crashed();
  sh(root, `git update-ref refs/heads/main ${request.commit}; git commit -qam Mine`);
  const before = snapshot(root);
  expect(await lead.library.recover({ id, abandon: true })).toMatchObject({ outcome: "merged" });
  const second = died(request);
  expect(await settleMoves(context, request.repository)).toMatchObject([{ id: second, state: "merged" }]);
  expect([snapshot(root), states()]).toEqual([before, ["merged", "merged"]]);
});

test("when a repeat of a dead move died after reaching the target, recovering the first records it", async () => {
  const { lead, root, build, died, states } = await rig();
  const first = build();
  const commit = git(root, "commit-tree", `${first.commit}^{tree}`, "-p", first.tip, "-p", first.head, "-m", "Again");
  const id = died(first);
  died({ ...first, commit }, { atMs: 2 });
  git(root, "merge", "--ff-only", commit);
  expect(await lead.library.recover({ id })).toMatchObject({ outcome: "merged" });
  expect([states(), statusOf(root)]).toEqual([["dropped", "merged"], ""]);
});

test("a move whose commit git has pruned holds nothing up", async () => {
  const { lead, build, died, move } = await rig();
  const request = build();
  const lost = { ...request, commit: "1".repeat(40) };
  expect(await lead.library.recover({ id: died(lost) })).toMatchObject({ outcome: "abandoned" });
  died(lost);
  expect(await move(request)).toEqual(MERGED);
});

test("when git itself is killed, the failure says what is left, and recover names its locks", async () => {
  const { lead, root, build, move, tipOf } = await rig("echo 'two.txt filter=fatal' > .gitattributes");
  const request = build();
  git(root, "config", "filter.fatal.smudge", "kill -KILL $PPID");
  const error = await reportingChanges(() => move(request)).catch((error) => error);
  expect(error).toMatchObject({ code: "checkout_busy", changed: "partly", done: [{ kind: "merge_begun" }] });
  // These are what a killed update-ref leaves.
  sh(root, "git config --remove-section filter.fatal; : > .git/HEAD.lock; : > .git/refs/heads/main.lock");

  const [{ id, evidence }] = (await lead.library.fences()).unfinished;
  const locks = ["refs/heads/main.lock", "HEAD.lock", "index.lock"].map((lock) => join(root, ".git", lock));
  expect(evidence.at(-1)).toContain(locks.join(", "));
  await expect(lead.library.recover({ id })).rejects.toMatchObject({ details: { files: locks } });
  expect(locksIn(root)).toHaveLength(3);

  for (const lock of locks) rmSync(lock);
  expect(await lead.library.recover({ id })).toMatchObject({ outcome: "merged" });
  expect([tipOf(), statusOf(root)]).toEqual([request.commit, ""]);
});

test("a failure after a move says that the target moved, and one after a refusal that nothing changed", async () => {
  const { root, build, move } = await rig();
  const request = build();
  const failing = () => reportingChanges(() => move(request).then(() => Promise.reject(new Error("later"))));
  sh(root, "echo mine > one.txt");
  await expect(failing()).rejects.toMatchObject({ changed: "nothing" });
  git(root, "restore", "one.txt");
  await expect(failing()).rejects.toMatchObject({
    changed: "partly",
    done: [{ kind: "target_moved", subject: "main" }],
  });
});
