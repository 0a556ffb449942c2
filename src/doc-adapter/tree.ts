// Changes to one tab's tree of rows and columns. The terminal is known to have exactly one block in it.
import { type Block, type Container, type Float, type LayoutNode, resized, weightOf } from "./shape.ts";

/** The keys of a container made by a split. One with other keys was customised by someone, and is never unwrapped. */
const PLAIN_KEYS: ReadonlySet<string> = new Set(["id", "type", "children", "size"]);

export function replaceBlock(container: Container, terminal: string, replace: (block: Block) => LayoutNode): Container {
  const children = container.children.map((child) => {
    if (child.type !== "block") return replaceBlock(child, terminal, replace);
    return shows(child, terminal) ? replace(child) : child;
  });
  return { ...container, children };
}

/**
 * Removes a block as the app does: a neighbour gets its weight, and a container left with one child is replaced by it.
 * Unlike the app, it tidies only containers that lost a child. The floats of a removed node move to its parent.
 */
export function withoutBlock(container: Container, terminal: string): Container {
  const index = container.children.findIndex((child) => holds(child, terminal));
  const child = container.children[index];
  if (child === undefined) return container;
  if (child.type === "block") {
    return withFloats({ ...container, children: withoutSibling(container.children, index) }, child.floating);
  }
  const rest = withoutBlock(child, terminal);
  if (rest.children.length === 0) {
    return withFloats({ ...container, children: container.children.toSpliced(index, 1) }, rest.floating);
  }
  const shrank = rest.children.length < child.children.length;
  return { ...container, children: container.children.with(index, shrank ? unwrap(rest) : rest) };
}

export function holdsAnything(node: LayoutNode): boolean {
  return node.type === "block" || Boolean(node.floating?.length) || node.children.some(holdsAnything);
}

function shows({ content }: Block, terminal: string): boolean {
  return content.terminal === terminal;
}

function holds(node: LayoutNode, terminal: string): boolean {
  return node.type === "block" ? shows(node, terminal) : node.children.some((child) => holds(child, terminal));
}

/** The siblings without the one at `index`, whose weight goes to the previous one, or the next if it was first. */
function withoutSibling(siblings: readonly LayoutNode[], index: number): LayoutNode[] {
  const rest = siblings.toSpliced(index, 1);
  const neighbourIndex = Math.max(0, index - 1);
  const [gone, neighbour] = [siblings[index], rest[neighbourIndex]];
  if (gone === undefined || neighbour === undefined) return rest;
  const weight = Math.fround((weightOf(gone) ?? Number.NaN) + (weightOf(neighbour) ?? Number.NaN));
  // If either has a fixed size, no weight moves.
  return Number.isFinite(weight) ? rest.with(neighbourIndex, resized(neighbour, { ...neighbour.size, weight })) : rest;
}

function unwrap(container: Container): LayoutNode {
  const [only, ...others] = container.children;
  const isPlain = Object.keys(container).every((key) => PLAIN_KEYS.has(key));
  return only && others.length === 0 && isPlain ? resized(only, container.size) : container;
}

function withFloats(container: Container, floats: readonly Float[] = []): Container {
  return floats.length === 0 ? container : { ...container, floating: [...(container.floating ?? []), ...floats] };
}
