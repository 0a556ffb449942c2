import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, vi } from "vitest";
import { isMutation } from "./faults.ts";
import { tabsOf, type World } from "./world.ts";

export const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** No terminal, pane or tab that isn't ours has changed, and the document still parses. */
export function assertOthersUntouched({ sandbox, others, layout }: World) {
  const essence = ({ address, state, pid, keep, labels: { where: _appsOwn, ...labels } }) => ({
    address,
    state,
    pid,
    keep,
    labels,
  });
  expect(sandbox.terminals().slice(0, others.length).map(essence), "other terminals").toEqual(others.map(essence));
  const isOther = (terminal) => others.some(({ address }) => address === terminal);
  expect(sandbox.app.parses(sandbox.document()), "the app parses the document").toBe(true);
  expect(keepingOnly(isOther, sandbox.document()), "other panes and tabs").toEqual(layout);
}

function keepingOnly(isKept, document) {
  const prune = (node, isRoot = false) => {
    if (!node.children) return isKept(node.content.terminal) ? [node] : [];
    const children = node.children.flatMap((child) => prune(child));
    if (children.length === 0) return [];
    return children.length === 1 && !isRoot ? [{ ...children[0], size: node.size }] : [{ ...node, children }];
  };
  const tabsIn = (space) => space.tabs.flatMap((tab) => prune(tab.root, true).map((root) => ({ ...tab, root })));
  return { ...document, spaces: document.spaces.map((space) => ({ ...space, tabs: tabsIn(space) })) };
}

/** Looks into the ledger as each kill reaches core. Returns the check that no worker was stopped without its handoff. */
export function watchKills(world: World) {
  const unsaved = [];
  world.sandbox.faults.next(({ method, params }) => {
    if (method !== "terminal.kill") return false;
    const lacking = world.query(`SELECT terminal FROM records JOIN workers ON workers.id = workerId WHERE NOT EXISTS
      (SELECT 1 FROM handoffs WHERE recordId = records.id AND epoch = workers.epoch AND NOT mechanical)`);
    if (lacking.some(({ terminal }) => JSON.parse(terminal)?.address === params.terminal))
      unsaved.push(params.terminal);
    return false;
  }, {});
  return () => expect(unsaved, "workers stopped without a current handoff").toEqual([]);
}

/** A running worker gets each accepted message once. For a closed one, what it didn't get is still queued. */
export async function assertNoMailLost(world: World) {
  if (world.accepted.length === 0) return;
  const running = world.own().some(({ state }) => state === "live");
  const { messages } = await world.library.history({ with: "api", limit: 100 });
  const queued = running ? [] : messages.filter(({ state }) => state === "queued").map(({ text }) => text);
  await eventually(() => {
    const found = [...world.received(), ...queued].filter((text) => world.accepted.includes(text));
    expect(found, "accepted messages, once each and in order").toEqual(world.accepted);
  });
}

/** A command stops at a mutation whose outcome it doesn't learn, and tells the truth about what it changed. */
export function assertHonest({ code, error, calls, struckCall }) {
  const mutations = calls.filter(isMutation);
  if (mutations.includes(struckCall)) {
    expect(mutations.slice(mutations.indexOf(struckCall) + 1), "mutations after an unknown one").toEqual([]);
    if (code !== null) expect(code, "the exit code after an unknown mutation").toBe(6);
  }
  if (!error) return;
  expect(code, error.message).not.toBe(1);
  if (error.changed === "unknown") expect(code, "the exit code of an unknown outcome").toBe(6);
  if (error.changed !== "nothing") return;
  expect(
    mutations.filter(({ outcome }) => outcome === "ok"),
    `changes behind "${error.message}"`,
  ).toEqual([]);
}

/** Nothing is pending, every live terminal and every pane has its record, and no lock or secret is left. */
export async function assertSettled(world: World) {
  const { sandbox, library, others } = world;
  const { fences, unfinished, workers, monitor } = await library.status();
  expect({ fences, unfinished, closing: workers.filter(({ closing }) => closing) }).toEqual({
    fences: [],
    unfinished: [],
    closing: [],
  });
  const isOwn = (terminal) => !others.some(({ address }) => address === terminal);
  const open = [...workers, monitor].filter((each) => each && each.stage !== "closed").map(({ terminal }) => terminal);
  const live = world.own().flatMap(({ state, address }) => (state === "live" ? address : []));
  const placed = tabsOf(world).flatMap(({ terminals }) => terminals);
  expect({ open: open.filter(isOwn), placed: placed.filter(isOwn) }, "records and panes").toEqual({
    open: live,
    placed: live,
  });

  const filesIn = (name) => {
    const folder = join(sandbox.stateDir, name);
    return existsSync(folder) ? readdirSync(folder).map((file) => join(folder, file)) : [];
  };
  await eventually(() => {
    expect(filesIn("launch"), "files that hold the caller's environment").toEqual([]);
    for (const path of filesIn("locks")) assertFree(path);
  });
  expect(world.query("PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
}

function assertFree(path: string) {
  const lock = new DatabaseSync(path);
  try {
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } finally {
    lock.close();
  }
}
