// The raw JSON of herdr-app's layout, as far as Intercom reads it. Every object may hold further keys, which edits
// carry along. Numbers are exact JSON, so they are `unknown` here and read with `numberOf`.
import { isText, numberOf } from "../core-client/exact-json.ts";

export interface Layout {
  readonly spaces?: readonly Space[];
}

export interface Space {
  readonly id?: string;
  readonly name?: string;
  readonly folder?: string;
  readonly tabs?: readonly Tab[];
}

export interface Tab {
  readonly id?: string;
  readonly name?: string;
  readonly root?: LayoutNode;
}

export type Content = Readonly<Record<string, unknown>>;

export interface Size {
  readonly weight?: unknown;
  readonly px?: unknown;
}

interface NodeFields {
  readonly id?: string;
  readonly size?: Size | null;
  readonly title?: string | null;
  readonly hidden?: boolean;
  readonly floating?: readonly Float[];
}

export interface Block extends NodeFields {
  readonly type: "block";
  readonly content: Content;
}

export interface Container extends NodeFields {
  readonly type: "row" | "column" | "stack";
  readonly children: readonly LayoutNode[];
}

/** Another build of the app may add kinds. Check `isOfKnownKind` before reading any field of a node. */
export type LayoutNode = Block | Container;

export function isOfKnownKind({ type }: LayoutNode): boolean {
  return ["block", "row", "column", "stack"].includes(type);
}

export interface Float {
  readonly id: string;
  readonly content: Content;
}

/** What a block or float shows. `tab` and `agent` are dynamic: they draw whichever one is selected. */
export type Shown =
  | { readonly type: "terminal"; readonly terminal: string }
  | { readonly type: "mod"; readonly mod: string }
  | { readonly type: "tab" | "agent" | "unknown" };

/** Content has no tag: as in the app, the first match wins and other keys mean nothing. */
export function shownBy({ terminal, mod, tab, context, agent }: Content): Shown {
  if (isText(terminal)) return { type: "terminal", terminal };
  if (isText(mod)) return { type: "mod", mod };
  if (isText(tab) || isText(context)) return { type: "tab" };
  return { type: isText(agent) ? "agent" : "unknown" };
}

/** Undefined for a node of a fixed size. */
export function weightOf({ size }: LayoutNode): number | undefined {
  return numberOf(size?.px) === undefined ? (numberOf(size?.weight) ?? 1) : undefined;
}

/** The node with another size, or with none. */
export function resized<Node extends LayoutNode>(node: Node, size: Size | null | undefined): Node {
  const copy: Node & { size?: Size | null } = { ...node };
  if (size === undefined) delete copy.size;
  else copy.size = size;
  return copy;
}
