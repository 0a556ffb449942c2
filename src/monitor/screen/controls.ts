// Gives each key to whatever is on the screen: a dialog, the filter, or the table.
import { failureText, toIntercomError } from "../../base/errors.ts";
import type { TeamScope } from "../../team/scope.ts";
import { ACTIONS, type KeyAction, type Proposal, type Run } from "./actions.ts";
import { Dialog } from "./dialog.ts";
import type { Overlay } from "./frame.ts";
import { type Key, LineEditor } from "./keyboard.ts";
import type { Row } from "./rows.ts";
import { type Line, span, widthOf } from "./spans.ts";
import { View } from "./view.ts";

const MOVING_KEYS: readonly (readonly [string, string])[] = [
  ["↑ ↓", "select, or scroll (also j, k, PgUp, PgDn, Home, End)"],
  ["enter", "fill the screen with the details and the diff, or go back"],
  ["tab", "in the details, go to the next part"],
  ["← →", "in the details, go to another row"],
  ["/", "show only the rows with a text in their name or state"],
  ["esc", "go back, drop the filter, or follow the most urgent row"],
  ["q", "quit"],
];

const HELP: Proposal = {
  title: "Keys",
  text: [...ACTIONS.map(({ key, help }) => [key, help] as const), ...MOVING_KEYS]
    .map(([key, does]) => `${key.padEnd(7)}${does}`)
    .join("\n"),
  choices: [],
};

export interface Surroundings {
  readonly scope: TeamScope;
  /** Undefined for a worker's own monitor, which only reads. */
  readonly run: Run | undefined;
  /** Something is to be drawn. */
  onChange(): void;
  onQuit(): void;
}

export class Controls {
  readonly view = new View();
  /** The rows that are on the screen. Keys act on these, and not on any newer ones. */
  rows: readonly Row[] = [];
  filter = "";
  readonly #surroundings: Surroundings;
  /** The first is on the screen. Behind it wait the results that came while it was open. */
  readonly #dialogs: Dialog[] = [];
  /** Typed text that has not been sent, by the title of its dialog. */
  readonly #drafts = new Map<string, string>();
  readonly #running = new Map<Promise<void>, string>();
  #filtering: LineEditor | undefined;
  #filterCursor: number | undefined;
  /** It stays at the foot of the screen until the next key. */
  #notice: Line | undefined;
  #width = 0;
  #isQuitting = false;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  /** The cursor's column, for the overlay that was last drawn. */
  get cursor(): number | undefined {
    return this.#dialogs[0] ? this.#dialogs[0].cursor : this.#filtering && this.#filterCursor;
  }

  press(key: Key): void {
    const [dialog] = this.#dialogs;
    const wasQuitting = this.#isQuitting;
    this.#notice = undefined;
    this.#isQuitting = false;
    if (dialog) this.#pressInDialog(dialog, key);
    else if (this.#filtering) this.#pressInFilter(this.#filtering, key);
    else if (["q", "ctrl+c", "ctrl+d"].includes(key.name)) this.#quit(wasQuitting);
    else this.#pressInTable(key.name);
    this.#surroundings.onChange();
  }

  /** Shows how a long operation is getting on. */
  progress(text: string): void {
    this.#notice = [span(text, "cyan")];
    this.#surroundings.onChange();
  }

  overlay(rows: readonly Row[], width: number): Overlay {
    this.#width = width;
    const [dialog] = this.#dialogs;
    if (dialog) return { body: dialog.body, footer: dialog.footer };
    const row = this.view.rowIn(rows);
    const offered = row && this.#surroundings.run ? ACTIONS.filter((action) => action.offer(row)) : [];
    const running = [...this.#running.values()].map((title) => title.replace(/\?$/, ""));
    const notice =
      this.#notice ?? (running.length > 0 ? [span(`Under way: ${running.join("; ")}`, "cyan")] : undefined);
    const footer = this.#filtering ? this.#drawFilter : notice && ((): Line => notice);
    return { footer, hints: offered.map(({ key, label }) => [key, label]), filter: this.filter };
  }

  /** Resolves once the operations that the keys began have ended. */
  async settle(): Promise<void> {
    await Promise.all(this.#running.keys());
  }

  readonly #drawFilter = (width: number): Line => {
    const { line = [], cursor = 0 } = this.#filtering?.draw(width - 1) ?? {};
    this.#filterCursor = cursor + 2;
    return [span("/", "cyan", "bold"), ...line];
  };

  #pressInTable(key: string): void {
    const action = ACTIONS.find((each) => each.key === key);
    if (action) this.#propose(action);
    else if (key === "?") this.#dialogs.push(new Dialog(HELP));
    else if (key === "/") {
      this.#filtering = new LineEditor(this.filter);
      this.view.expanded = false;
    } else if (key === "escape" && this.filter && !this.view.expanded) this.filter = "";
    else this.view.press(key, this.rows);
  }

  #pressInFilter(editor: LineEditor, key: Key): void {
    const isCancel = key.name === "escape" || key.name === "ctrl+c";
    if (isCancel || key.name === "enter") this.#filtering = undefined;
    else if (key.name === "up" || key.name === "down") this.view.press(key.name, this.rows);
    else editor.press(key);
    this.filter = isCancel ? "" : editor.text.trim();
  }

  #propose(action: KeyAction): void {
    const row = this.view.rowIn(this.rows);
    const propose = row && this.#surroundings.run && action.offer(row);
    if (!propose) {
      const why = this.#surroundings.run ? `does not apply to ${row?.name ?? "an empty table"}` : "is not for a worker";
      this.#notice = [span(`${action.key} (${action.label}) ${why}.`, "yellow")];
      return;
    }
    try {
      const proposal = propose(this.#surroundings.scope);
      this.#dialogs.push(new Dialog(proposal, this.#drafts.get(proposal.title)));
    } catch (error) {
      this.#showFailure(action.label, error);
    }
  }

  #pressInDialog(dialog: Dialog, key: Key): void {
    const outcome = dialog.press(key);
    const { run, onChange } = this.#surroundings;
    if (outcome === undefined) return;
    this.#dialogs.shift();
    const { title } = dialog.proposal;
    this.#drafts.delete(title);
    const keepDraft = (): void => void (outcome.text && this.#drafts.set(title, outcome.text));
    if (outcome.kind === "cancelled" || run === undefined) {
      keepDraft();
      return;
    }
    const running: Promise<void> = outcome
      .work(run)
      .then(
        (text) => this.#showResult(title, text),
        (error: unknown) => {
          keepDraft();
          this.#showFailure(title, error);
        },
      )
      .finally(() => {
        this.#running.delete(running);
        onChange();
      });
    this.#running.set(running, title);
  }

  #showResult(title: string, text: string): void {
    const line = [span(text, "green")];
    this.#notice = widthOf(line) < this.#width ? line : undefined;
    if (!this.#notice)
      this.#dialogs.push(new Dialog({ title: `Done: ${title.replace(/\?$/, "")}`, text, choices: [] }));
  }

  #showFailure(title: string, error: unknown): void {
    const text = failureText(toIntercomError(error));
    this.#notice = undefined;
    this.#dialogs.push(new Dialog({ title: `Failed: ${title.replace(/\?$/, "")}`, text, choices: [] }));
  }

  #quit(isSecondPress: boolean): void {
    if (isSecondPress || this.#running.size === 0) {
      this.#surroundings.onQuit();
      return;
    }
    this.#isQuitting = true;
    this.#notice = [span("An operation is under way. Press q again to stop it and quit.", "yellow")];
  }
}
