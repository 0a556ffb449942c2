import type { Key } from "node:readline";

/** The selection and the scroll positions. */
export interface View {
  /** A worker's id, so that the selection follows it as rows move. Undefined selects the most urgent worker. */
  readonly selected: string | undefined;
  /** The index of the first worker on the screen. */
  readonly first: number;
  /** The selected worker's details fill the screen. */
  readonly expanded: boolean;
  /** The first line of the details on the screen. */
  readonly scroll: number;
}

type Workers = readonly { readonly id: string }[];

export const FIRST_VIEW: View = { selected: undefined, first: 0, expanded: false, scroll: 0 };

/** The view after a key. Scrolling may overshoot: drawing brings it back within bounds. */
export function navigate(view: View, key: Key, workers: Workers, page: number): View {
  const select = (step: number): View => {
    const index = Math.max(0, Math.min(selectedIndex(view, workers) + step, workers.length - 1));
    return { ...view, selected: workers[index]?.id, scroll: 0 };
  };
  switch (key.name) {
    case "return":
    case "enter":
    case "space":
      return { ...select(0), expanded: !view.expanded };
    case "escape":
      return view.expanded ? { ...view, expanded: false } : FIRST_VIEW;
    case "left":
    case "right":
      return select(key.name === "left" ? -1 : 1);
  }
  const step = stepOf(key, page);
  if (step === undefined) return view;
  return view.expanded ? { ...view, scroll: Math.max(0, view.scroll + step) } : select(step);
}

export function selectedIndex({ selected }: View, workers: Workers): number {
  const index = workers.findIndex(({ id }) => id === selected);
  return Math.max(0, index);
}

export function isQuit({ name, ctrl }: Key): boolean {
  return ctrl ? name === "c" || name === "d" : name === "q";
}

function stepOf({ name = "", shift }: Key, page: number): number | undefined {
  const far = Number.MAX_SAFE_INTEGER;
  const steps: Readonly<Record<string, number>> = {
    up: -1,
    k: -1,
    down: 1,
    j: 1,
    pageup: -page,
    pagedown: page,
    home: -far,
    end: far,
    g: shift ? far : -far,
  };
  return steps[name];
}
