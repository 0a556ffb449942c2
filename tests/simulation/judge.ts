// The invariants. The judge sees every call that core runs, and keeps its own account of who started what, so it
// shares none of the product's reasoning.
import { isDeepStrictEqual } from "node:util";
import { skipAhead } from "./clock.ts";

export const MONITOR = "(monitor)";
export const MUTATION = /^(terminal\.(run|kill|label|keep)|doc\.set)$/;

export const tabsOf = (document) => document?.spaces.flatMap((space) => space.tabs) ?? [];
export const blocksOf = (node) => (node.children ? node.children.flatMap(blocksOf) : [node]);
export const terminalsIn = (tab) => blocksOf(tab.root).map(({ content }) => content.terminal);

export class Judge {
  violations = [];
  /** Every terminal that Intercom has started, also before a wipe. */
  started = [];
  /** Those of the present core, by address. */
  ours = new Map();
  /** The names whose last mutation had an unknown outcome, until `recover` is given for them. */
  fenced = new Set();
  /** What the running operation was asked to do. */
  operation;
  #parents = new Map();
  #document = null;
  #inventory = { live: [], pids: new Map(), machineDown: false };
  #world;

  constructor(world) {
    this.#world = world;
  }

  require(holds, invariant, detail = "") {
    if (!holds) this.violations.push(`Broken: ${invariant}. ${detail}`);
  }

  /** The same addresses will be handed out again, to anyone. */
  noteWipe(keepId) {
    this.ours.clear();
    this.#parents.clear();
    if (keepId) return;
    this.fenced.clear();
    this.#document = null;
  }

  /** Ours, and still running the program that Intercom started. */
  running() {
    const isRunning = ({ address, state, pid }) => state === "live" && this.ours.get(address)?.pid === pid;
    return this.#world.sandbox
      .terminals()
      .filter(isRunning)
      .map(({ address }) => this.ours.get(address));
  }

  onReply = ({ from, method, params, outcome }, line) => {
    if (outcome !== "ok") return;
    const { result } = JSON.parse(line);
    if (method === "terminal.run") this.#parents.set(result.address, result.parent);
    if (from === "client") this.#judge(method, params, result);
    if (method === "doc.set") this.#document = JSON.parse(this.#world.sandbox.documentText());
  };

  #judge(method, params, result) {
    if (method === "terminal.list") this.#noteList(result.terminals);
    if (method === "events.subscribe") this.#noteSnapshot(result.terminals);
    if (!MUTATION.test(method)) return;
    const { name, kind } = this.operation ?? {};
    this.require(name !== undefined, "only a command changes anything", method);
    this.require(kind === "rename" || !this.fenced.has(name), "a fence holds until recover", `${method} for ${name}`);
    if (method === "terminal.run") this.#judgeRun(params, result);
    else if (method === "doc.set") this.#judgeLayout(this.#document, JSON.parse(this.#world.sandbox.documentText()));
    else {
      const target = this.ours.get(params.terminal);
      this.require(
        target?.name === name,
        "only the named terminal changes",
        `${method} ${params.terminal} for ${name}`,
      );
      if (target && method === "terminal.kill") this.#judgeKill(target);
    }
  }

  /** Core has no compare-and-stop, so a kill is judged by what was true at the last moment that could be seen. */
  #noteList(terminals) {
    const { connected, parent, stalled } = this.#world.machine;
    this.#inventory = { remoteParent: parent, machineDown: !connected || stalled };
    this.#noteSnapshot(terminals);
    if (stalled) skipAhead(3000);
  }

  #noteSnapshot(terminals) {
    const { remoteParent, machineDown } = this.#inventory;
    const stillThere = remoteParent === this.#world.machine.parent;
    const live = terminals.filter(({ address, state }) => state === "live" && !address.includes("/"));
    const pids = new Map(live.map(({ address, pid }) => [address, pid]));
    this.#inventory = { live, pids, remoteParent: stillThere ? remoteParent : undefined, machineDown };
  }

  #judgeRun({ env }, { address, pid }) {
    const name = env.INTERCOM_WORKER ?? MONITOR;
    const twin = this.running().find((each) => each.name === name);
    this.require(!twin, "no twin terminal", `${address} and ${twin?.address} are both ${name}`);
    const terminal = { address, pid, name, token: env.INTERCOM_TOKEN, inputs: 0 };
    this.ours.set(address, terminal);
    this.started.push(terminal);
  }

  #judgeKill(target) {
    const { live, pids, remoteParent, machineDown } = this.#inventory;
    const { address, name } = target;
    const leadsToTarget = (parent) =>
      Boolean(parent) && (parent === address || leadsToTarget(this.#parents.get(parent)));
    const remoteChild = leadsToTarget(remoteParent) && !(machineDown && target.machineWaived);
    const child = live.find(({ parent }) => leadsToTarget(parent))?.address ?? (remoteChild && "a remote child");
    this.require(!child, "no close over a live descendant", `${address} was killed over ${child}`);
    this.require(pids.get(address) === target.pid && !target.pidReused, "only our own process is stopped", address);
    if (name === MONITOR) return;
    const saved = this.#world.handoffsOf(target);
    const current = target.handoff?.inputs === target.inputs && saved.includes(target.handoff.summary);
    this.require(
      current || (target.handoffWaived && saved.length > 0),
      "no stop without a current handoff",
      `${name} (${address})`,
    );
    target.stopped = true;
  }

  #judgeLayout(before, after) {
    const { kind, name } = this.operation ?? {};
    const invariant = "nothing that isn't ours changes in the layout";
    this.require(this.#world.sandbox.app.parses(after), "the app can read the layout");
    const isTarget = (terminal) => this.ours.get(terminal)?.name === name;
    const view = (document) =>
      tabsOf(document).flatMap((tab) => {
        if (!terminalsIn(tab).some(isTarget)) return [tab];
        const others = blocksOf(tab.root).filter(({ content }) => !isTarget(content.terminal));
        return others.length === 0 ? [] : [tab];
      });
    const shared = new Set(
      [before, after]
        .flatMap(tabsOf)
        .filter((tab) => terminalsIn(tab).some(isTarget))
        .map(({ id }) => id),
    );
    const [was, is] = [before, after].map((document) =>
      view(document).map((tab) => (shared.has(tab.id) ? lessTarget(tab, isTarget, kind === "rename") : tab)),
    );
    this.require(isDeepStrictEqual(was, is), invariant, `${JSON.stringify(was)} became ${JSON.stringify(is)}`);
    if (kind !== "rename") return;
    const occupants = tabsOf(after)
      .filter(({ id }) => shared.has(id))
      .flatMap(terminalsIn);
    const isSomeoneElse = (terminal) =>
      terminal === this.#world.lead.address ||
      this.running().some((each) => each.address === terminal && ![name, MONITOR].includes(each.name));
    this.require(!occupants.some(isSomeoneElse), "a rename reaches nobody else's tab", occupants.join());
  }
}

/** In the target's own tab, its neighbours may be resized and regrouped, and nothing more. */
function lessTarget({ id, name, root }, isTarget, renaming) {
  const others = blocksOf(root).filter(({ content }) => !isTarget(content.terminal));
  return { id, name: renaming ? "" : name, panes: others.map(({ size: _, ...pane }) => pane) };
}
