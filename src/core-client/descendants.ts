import { IntercomError } from "../base/errors.ts";
import { flags, hint } from "../base/next-step.ts";
import { shellWord } from "../base/shell-word.ts";
import { printableLine, shorten } from "../base/text.ts";
import { type Inventory, machineOf, machinesIn } from "./inventory.ts";
import { addressCounter, type Terminal } from "./terminal.ts";

export interface DescendantCheck {
  /** The command that closes it, for a hint. */
  readonly command?: "worker close" | "monitor close";
  /** How the message names the target, such as `reviewer (t7)`. */
  readonly subject: string;
  /** Machines and terminals to assume hide no descendant. A proven descendant can't be ignored. */
  readonly ignore: readonly string[];
}

/** Something that may hide a descendant. To ignore it, put `name` in `ignore`. */
interface Doubt {
  readonly name: string;
  readonly reason: string;
  readonly remedy: string;
}

type Children = ReadonlyMap<string | null, readonly Terminal[]>;

const MOST_NAMED = 5;

/**
 * Refuses unless the inventory shows that no live terminal descends from `address`, which may itself be finished or
 * pruned. Returns the entries of `ignore` that were needed.
 */
export function assertNoLiveDescendant(inventory: Inventory, address: string, check: DescendantCheck): string[] {
  const children = childrenByParent(inventory, address);
  const descendants = below(children, address).filter(isLive);
  if (descendants.length > 0) throw liveDescendants(check.subject, descendants);
  if (inventory.hiddenFinished > 0) {
    throw new IntercomError(
      "inventory_incomplete",
      `Not closed: ${check.subject} may have a live descendant, as core left finished terminals out of its list.`,
      { hint: "Close again. If it stays so, update herdr-core." },
    );
  }
  const doubts = [
    ...absentMachines(inventory),
    ...silentMachines(inventory),
    ...brokenChains(inventory, children, address),
  ];
  const unwaived = doubts.filter(({ name }) => !check.ignore.includes(name));
  if (unwaived.length > 0) throw incomplete(check, unwaived);
  return doubts.map(({ name }) => name);
}

/** The target is left out, so that no walk comes back to it. */
function childrenByParent({ terminals }: Inventory, target: string): Children {
  const children = new Map<string | null, Terminal[]>();
  for (const terminal of terminals.values()) {
    if (terminal.address === target) continue;
    const siblings = children.get(terminal.parent) ?? [];
    siblings.push(terminal);
    children.set(terminal.parent, siblings);
  }
  return children;
}

/** Nearest first. Each terminal has one parent, so a walk that starts outside a cycle never enters one. */
function below(children: Children, top: string | null): Terminal[] {
  const found = [...(children.get(top) ?? [])];
  for (const { address } of found) for (const child of children.get(address) ?? []) found.push(child);
  return found;
}

function absentMachines({ machines }: Inventory): Doubt[] {
  return machines
    .filter(({ state }) => state !== "connected")
    .map(({ name, state }) => ({
      name,
      reason: `machine ${printableLine(name)} is not connected (${printableLine(state)})`,
      remedy: "Reconnect the machine",
    }));
}

function silentMachines({ silent }: Inventory): Doubt[] {
  return silent.map((name) => ({
    name,
    reason: `machine ${printableLine(name)} reads as connected, but core's list has no answer from it`,
    remedy: "Close again once the machine answers",
  }));
}

/**
 * Whether the address is on a peer: a core that has added this one, and that this one has not added. Nothing here can
 * start a terminal there. A peer goes by its host name or its id, which need not be its name as a machine.
 */
function isOnPeer({ machines, terminals }: Inventory, address: string): boolean {
  const place = machineOf(address);
  if (place === undefined || machines.some(({ name, host, id }) => [name, host, id].includes(place))) return false;
  return !machinesIn(terminals).has(place);
}

function brokenChains(inventory: Inventory, children: Children, target: string): Doubt[] {
  const { terminals } = inventory;
  // A parent is always older than its child. Addresses of other machines compare with nothing.
  const isOlder = (address: string): boolean => addressCounter(address) < addressCounter(target);
  const tops = [...children.keys()].filter((parent) => parent === null || parent === target || !terminals.has(parent));
  const breaks = new Map<string, string | null>();
  const cleared = new Set<string | null>(
    tops.filter((top) => top === null || isOlder(top) || isOnPeer(inventory, top)),
  );
  for (const top of tops) {
    for (const { address, parent } of below(children, top)) {
      breaks.set(address, top);
      if (cleared.has(parent) || isOlder(address)) cleared.add(address);
    }
  }

  return [...terminals.values()].filter(isLive).flatMap((terminal) => {
    if (terminal.address === target || cleared.has(terminal.address)) return [];
    const top = breaks.get(terminal.address);
    const why = top === undefined ? "its ancestors form a loop" : `core has no record of its ancestor ${top}`;
    const reason = `${describe(terminal)} is live and ${printableLine(why)}`;
    return [{ name: terminal.address, reason, remedy: "End that terminal" }];
  });
}

function liveDescendants(subject: string, descendants: readonly Terminal[]): IntercomError {
  const addresses = descendants.map(({ address }) => address);
  const named = listOf(descendants.map((terminal) => `${describe(terminal)}, started by ${terminal.parent}`));
  const one = descendants.length === 1;
  const count = one ? "a live descendant," : `${descendants.length} live descendants:`;
  const kills = addresses.slice(0, MOST_NAMED).map((address) => `\`hc kill ${shellWord(address)}\``);
  return new IntercomError("live_descendant", `Not closed: ${subject} has ${count} ${named}.`, {
    hint: `End ${one ? "it" : "them"} with ${kills.join(", ")}, then close again.`,
    details: { descendants: addresses },
  });
}

function incomplete({ subject, command = "worker close" }: DescendantCheck, doubts: readonly Doubt[]): IntercomError {
  const names = doubts.map(({ name }) => name);
  const reasons = listOf(doubts.map(({ reason }) => reason));
  const remedy = doubts.length === 1 && doubts[0] ? doubts[0].remedy : "Reconnect or end these";
  const ignoreFlags = flags(command, { ignore: names.map((name) => printableLine(name)) });
  return new IntercomError("inventory_incomplete", `Not closed: ${subject} may have a live descendant: ${reasons}.`, {
    hint: hint`${remedy}, or if you know that nothing there descends from it, close again with ${ignoreFlags}.`,
    details: { doubts: names },
  });
}

function isLive({ state }: Terminal): boolean {
  return state === "live";
}

function describe({ address, argv, foreground }: Terminal): string {
  const command = printableLine(shorten((foreground?.argv.length ? foreground.argv : argv).join(" "), 60));
  return command === "" ? address : `${address} (${command})`;
}

function listOf(items: readonly string[]): string {
  const more = items.length > MOST_NAMED ? [`and ${items.length - MOST_NAMED} more`] : [];
  return [...items.slice(0, MOST_NAMED), ...more].join("; ");
}
