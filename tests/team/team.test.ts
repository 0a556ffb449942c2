import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { conflictOnce, tabsOf } from "../support/layout.ts";
import { startPuppet } from "../support/puppet.ts";
import { actor, CLI, DEAF, OBEDIENT, testTeam } from "../support/team.ts";

function folder(sandbox, ...parts) {
  const path = join(sandbox.root, ...parts);
  mkdirSync(path, { recursive: true });
  return path;
}

test("two roots on one core never affect each other, whatever their names hold", async () => {
  const { sandbox, lead } = await testTeam();
  const other = await sandbox.openTerminal({ tab: "other" });
  const roots = [folder(sandbox, `it's a "shop" $HOME`), folder(sandbox, `it's a "shop" $HOME 2`)];
  const [one, two] = [
    actor(sandbox, lead.address, { cwd: roots[0] }),
    actor(sandbox, other.address, { cwd: roots[1] }),
  ];
  const [first, second] = await Promise.all(
    [one, two].map((team) => team.ok("worker", "start", "api", "--", ...OBEDIENT)),
  );
  const monitors = await Promise.all([one, two].map((team) => team.ok("monitor", "open")));
  expect([first.root, second.root]).toEqual(roots);

  await one.ok("send", "all", "for the first team");
  expect((await one.cli("tab", "rename", second.terminal, "x", "--unmanaged")).code).toBe(4);
  expect((await one.cli("worker", "close", second.id)).error).toMatchObject({ code: "not_found" });
  await one.ok("worker", "close", "--all");
  await one.ok("monitor", "close");

  expect(tabsOf(sandbox)).toEqual([
    ["lead", lead.address],
    ["other", monitors[1].terminal, other.address],
    ["api", second.terminal],
  ]);
  expect((await two.ok("history")).messages).toEqual([]);
  expect((await two.ok("status", "--all")).teams.map(({ root, workers }) => [root, workers[0].stage])).toEqual([
    [roots[0], "closed"],
    [roots[1], "submitted"],
  ]);
});

test("a team is found from below its root within one git repository, and nowhere else", async () => {
  const { sandbox, lead } = await testTeam();
  const rootFrom = async (cwd) => (await actor(sandbox, lead.address, { cwd }).library.status()).root;
  await lead.ok("takeover");
  const below = folder(sandbox, "src", "deep");
  expect(await rootFrom(below)).toBe(below);

  folder(sandbox, ".git");
  expect(await rootFrom(below)).toBe(sandbox.root);
  folder(sandbox, "src", ".git");
  expect(await rootFrom(below)).toBe(below);

  symlinkSync(sandbox.root, join(below, "link"));
  expect((await lead.ok("status", "--root", join(below, "link"))).root).toBe(sandbox.root);
});

test("from another terminal a person may do all but open and close the monitor, until a takeover", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  await lead.ok("monitor", "open");
  const user = actor(sandbox, (await sandbox.openTerminal()).address);
  await user.ok("worker", "start", "web", "--", ...DEAF);
  await user.ok("send", "api", "hello");
  await user.ok("worker", "close", "web", "--no-handoff");
  expect((await api.ok("inbox")).messages).toMatchObject([{ from: "user" }]);
  expect((await user.cli("monitor", "close")).error).toMatchObject({
    code: "not_allowed",
    hint: expect.stringContaining("takeover"),
  });
  expect((await user.ok("inbox")).messages).toEqual([]);

  expect(await user.ok("takeover")).toMatchObject({ coordinator: user.address, previous: lead.address });
  expect((await user.ok("inbox")).messages).toMatchObject([{ kind: "notice", about: "web" }]);
  expect((await lead.cli("monitor", "close")).code).toBe(4);
  await user.ok("monitor", "close");
});

test("a coordinator whose terminal is gone is replaced by the next terminal that leads, with the mail that waited", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const next = actor(sandbox, (await sandbox.openTerminal()).address);
  await sandbox.call("terminal.kill", { terminal: lead.address });
  await api.ok("report", "done", "finished");
  expect(await next.ok("status")).toMatchObject({ you: "user", coordinator: { live: false }, unread: { count: 1 } });

  await next.ok("tab", "rename", "api", "API");
  expect((await next.ok("inbox")).messages).toMatchObject([{ from: "api", status: "done" }]);
});

test("a terminal without a pane can't lead", async () => {
  const { sandbox } = await testTeam();
  const hidden = actor(sandbox, (await sandbox.openTerminal({ place: false })).address);
  for (const command of [["takeover"], ["monitor", "open"], ["worker", "start", "api", "--", ...DEAF]]) {
    expect((await hidden.cli(...command)).error).toMatchObject({ code: "not_placed", changed: "nothing" });
  }
});

test("a worker's variables prove nothing outside its process tree, and its descendants don't need them", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  const { env } = await api.order("describe");
  const impostor = actor(sandbox, api.terminal, { env });
  for (const command of [["handoff", "forged"], ["report", "done"], ["takeover"]]) {
    expect((await impostor.cli(...command)).error).toMatchObject({ code: "not_allowed" });
  }
  expect(await api.order("cli", { args: ["report", "done"], env: { INTERCOM_TOKEN: "" } })).toMatchObject({ code: 0 });
});

test("a worker can't lead its own team, and the workers of another that it leads block its close", async () => {
  const { sandbox, lead } = await testTeam();
  const api = await startPuppet(lead, "api");
  expect((await api.cli("worker", "start", "helper", "--", ...DEAF)).error).toMatchObject({
    code: "not_allowed",
    hint: expect.stringContaining("--root"),
  });
  const helper = await api.ok("--root", folder(sandbox, "part"), "worker", "start", "helper", "--", ...DEAF);
  expect((await lead.cli("worker", "close", "api", "--no-handoff")).error).toMatchObject({
    code: "live_descendant",
    message: expect.stringContaining(helper.terminal),
  });
});

test("a terminal of another core is not trusted as the caller", async () => {
  const { sandbox, lead } = await testTeam();
  const elsewhere = actor(sandbox, lead.address, { env: { HC_TERMINAL_SOCKET: join(sandbox.root, "other.sock") } });
  expect(await elsewhere.cli("monitor", "open")).toMatchObject({ code: 3, error: { code: "not_in_herdr" } });
});

/** Runs a line as a person would in the actor's shell, with `intercom` as the shipped command. */
function shell({ env }, cwd, line) {
  const script = `node=$0 cli=$1; intercom() { "$node" "$cli" "$@"; }; ${line}`;
  return promisify(execFile)("sh", ["-c", script, process.execPath, CLI], { env, cwd });
}

test("a hint's command reaches only its own worker, whatever the root and the name", async () => {
  const { sandbox, lead } = await testTeam();
  const root = folder(sandbox, "it's $& `here`");
  const there = actor(sandbox, lead.address, { cwd: root });
  const target = await there.library.startWorker({ name: "--all", argv: DEAF });
  await there.library.startWorker({ name: "other", argv: DEAF });
  await lead.library.startWorker({ name: "--all", argv: DEAF });

  const { error } = await lead.cli("--root", root, "worker", "close", "--timeout", "0", "--", "--all");
  await shell(lead, sandbox.root, /`(intercom .*)`/.exec(error.hint)[1]);
  expect(sandbox.clientCalls("terminal.kill")).toMatchObject([{ params: { terminal: target.terminal } }]);
});

test("recover names the root of a record that is another team's", async () => {
  const { sandbox, lead } = await testTeam();
  const root = folder(sandbox, "there");
  sandbox.faults.next("terminal.run", { drop: true });
  const { fence } = (await lead.cli("--root", root, "monitor", "open")).error.details;
  expect((await lead.cli("recover", fence)).error.hint).toContain(`--root ${root}`);
});

test("the command that continues another team's close never reaches our worker of that name", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const root = folder(sandbox, "there");
  const ours = await lead.library.startWorker({ name: "api", argv: OBEDIENT });
  await lead.ok("--root", root, "worker", "start", "api", "--", ...DEAF);
  conflictOnce(sandbox);
  expect((await lead.cli("--root", root, "worker", "close", "api", "--no-handoff")).code).toBe(5);

  const [{ command }] = (await lead.ok("status", "--all")).teams.flatMap(({ unfinished }) => unfinished);
  const words = command.split(" ").slice(1);
  expect((await lead.cli(...words)).error?.hint).toContain(`--root ${root}`);
  expect(sandbox.terminal(ours.terminal).state).toBe("live");
  expect(await lead.ok("--root", root, ...words)).toMatchObject({ outcome: "closed" });
});

test("a team whose folder was deleted is still reached by its root, even from inside that folder", async () => {
  const { sandbox, lead } = await testTeam();
  const root = folder(sandbox, "gone");
  await lead.ok("--root", root, "worker", "start", "api", "--", ...DEAF);
  const line = `rmdir "$PWD"; intercom --json status; intercom --json --root '${root}' worker close api --no-handoff`;
  const [status, close] = (await shell(lead, root, line)).stdout.trim().split("\n").map(JSON.parse);
  expect(status.error).toMatchObject({ code: "invalid_input", message: expect.stringContaining("deleted") });
  expect(close.result).toMatchObject({ root, workers: [{ stopped: true }] });
  expect((await lead.cli("--root", `${root}-never`, "status")).code).toBe(2);
});

test("an empty --root is refused instead of falling back to this folder's team", async () => {
  const { lead } = await testTeam();
  expect((await lead.cli("--root", "", "worker", "close", "--all")).error).toMatchObject({ code: "invalid_input" });
});

test("a terminal without a pane may rename and close while the team has no coordinator, and does not become it", async () => {
  const { sandbox, lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: DEAF });
  await sandbox.call("terminal.kill", { terminal: lead.address });
  await sandbox.app.sync();
  const hidden = actor(sandbox, (await sandbox.openTerminal({ place: false })).address);
  await hidden.ok("tab", "rename", "api", "done");
  await hidden.ok("worker", "close", "api", "--no-handoff");
  expect((await hidden.ok("log")).entries.filter(({ action }) => action === "claim seat")).toHaveLength(1);
});
