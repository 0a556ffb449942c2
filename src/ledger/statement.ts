import type { SQLInputValue, StatementSync } from "node:sqlite";

export type Value = SQLInputValue;
type Row = Record<string, unknown>;

/**
 * A prepared statement whose rows are plain objects. The driver's own rows are hash tables that get their column
 * names anew each time, and cost several times the query. So where it can give arrays, rows are built from those.
 */
export class Statement {
  readonly #statement: StatementSync;
  /** Undefined before Node 22.16, which can't give arrays. */
  readonly #shape: { readonly columns: readonly string[]; readonly blank: Row } | undefined;

  constructor(statement: StatementSync) {
    this.#statement = statement;
    if (typeof statement.setReturnArrays !== "function") return;
    statement.setReturnArrays(true);
    const columns = statement.columns().map(({ name }) => name);
    this.#shape = { columns, blank: Object.fromEntries(columns.map((name) => [name, null])) };
  }

  all(values: readonly Value[]): Row[] {
    return this.#statement.all(...values).map((found) => this.#rowOf(found));
  }

  get(values: readonly Value[]): Row | undefined {
    const found = this.#statement.get(...values);
    return found && this.#rowOf(found);
  }

  /** Returns the last inserted rowid. */
  run(values: readonly Value[] = []): number {
    return Number(this.#statement.run(...values).lastInsertRowid);
  }

  #rowOf(found: Row): Row {
    if (this.#shape === undefined) return { ...found };
    const row = { ...this.#shape.blank };
    this.#shape.columns.forEach((name, index) => {
      row[name] = found[index];
    });
    return row;
  }
}
