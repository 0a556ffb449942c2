import { isLosslessNumber, type LosslessNumber, stringify } from "lossless-json";
import * as z from "zod/mini";

export interface Content {
  terminal?: string;
  mod?: string;
}

export interface LayoutNode {
  type: "block" | "row" | "column" | "stack";
  id: string;
  content?: Content;
  children?: LayoutNode[];
  active?: string | undefined;
  size?: { weight: number } | { px: number } | undefined;
  hidden?: boolean | undefined;
  title?: string | undefined;
}

export interface Tab {
  id: string;
  name: string;
  root: LayoutNode;
}

export interface Space {
  id: string;
  name: string;
  folder: string;
  tabs: Tab[];
}

export interface Model {
  spaces: Space[];
}

const STYLE_KEYS = `background border radius shadow padding focus gap divider theme colors font font_size ui_font
  terminal_padding terminal_opacity cloned_from titlebar traffic_lights preview terminal_menu window_drag`;
const LATER_STYLE_KEYS = `toast link_handlers window_blur font_weight font_weight_bold terminal_line_height
  terminal_cell_width terminal_scroll_speed`;

const float32 = z.pipe(
  z.union([z.number(), z.custom<LosslessNumber>(isLosslessNumber)]),
  z.transform((number) => Math.fround(Number(String(number)))),
);
const text = z._default(z.string(), "");
const omittedIfFalse = z.pipe(
  z.optional(z.boolean()),
  z.transform((flag) => flag || undefined),
);
const modContent = z.object({ mod: z.string(), props: unset(z.unknown()) });
const content = z.union([
  z.object({ terminal: z.string() }),
  modContent,
  z.object({ tab: z.string(), pane: unset(z.unknown()) }),
  z.pipe(
    z.object({ context: z.string(), pane: unset(z.unknown()) }),
    z.transform(({ context, pane }) => ({ tab: context, pane })),
  ),
  z.object({ agent: z.string() }),
]);
const float = z.object({
  id: z.string(),
  content,
  edge: z._default(z.enum(["top", "right", "bottom", "left"]), "right"),
  align: z._default(z.enum(["start", "center", "end"]), "center"),
  peek: unset(float32),
  hidden: omittedIfFalse,
});
const header = z.object({
  content: z.union([z.string(), modContent]),
  reveal: unset(z.unknown()),
  height: unset(float32),
  position: unset(z.unknown()),
});

/** A field that may be absent or null, and is then not written. */
function unset<T>(schema: z.ZodMiniType<T>): z.ZodMiniType<T | undefined> {
  return z.pipe(
    z.nullish(schema),
    z.transform((value) => value ?? undefined),
  );
}

function nodeSchema(styleKeys: string): z.ZodMiniType {
  const common = {
    ...Object.fromEntries(styleKeys.split(/\s+/).map((key) => [key, unset(z.unknown())])),
    id: text,
    size: unset(z.union([z.object({ px: float32 }), z.object({ weight: float32 })])),
    min: unset(float32),
    max: unset(float32),
    hidden: omittedIfFalse,
    title: unset(z.string()),
    floating: z.pipe(
      z.optional(z.array(float)),
      z.transform((floats) => (floats?.length ? floats : undefined)),
    ),
    movable: unset(z.boolean()),
    closable: unset(z.boolean()),
    resizable: unset(z.boolean()),
  };
  const children = z.array(z.lazy(() => node));
  const node: z.ZodMiniType = z.discriminatedUnion("type", [
    z.object({ ...common, type: z.literal("block"), content }),
    z.object({ ...common, type: z.enum(["row", "column"]), children }),
    z.object({ ...common, type: z.literal("stack"), children, active: unset(z.string()), header: unset(header) }),
  ]);
  return node;
}

export function isAtLeast(version: string, wanted: string): boolean {
  return version.localeCompare(wanted, "en", { numeric: true }) >= 0;
}

/** Reads a document as this version of the app does: one invalid field rejects it all, and unknown keys are dropped. */
export function modelReader(version: string): (value: unknown) => Model | undefined {
  const node = nodeSchema(isAtLeast(version, "0.1.18") ? `${STYLE_KEYS} ${LATER_STYLE_KEYS}` : STYLE_KEYS);
  const object = isAtLeast(version, "0.1.15") ? z.looseObject : z.object;
  const tab = object({ id: text, name: text, root: z.prefault(node, { type: "row", children: [] }) });
  const space = object({ id: text, name: text, folder: text, tabs: z.prefault(z.array(tab), []) });
  const document = z.object({ spaces: z.prefault(z.array(space), []) });
  // The schema has more fields than `Model`. The others are never used here, only written back.
  return (value) => document.safeParse(value ?? {}).data as Model | undefined;
}

/** The app's own numbers are all floats, and are written as such. */
export function writeModel(model: Model): string {
  const floats = {
    test: (value: unknown): boolean => typeof value === "number",
    stringify: (value: unknown): string => String(Math.fround(Number(value))).replace(/^-?\d+$/, "$&.0"),
  };
  return stringify(model, undefined, undefined, [floats]) ?? "null";
}
