import { recordWrite } from "../base/journal.ts";
import type { Database, Value } from "./database.ts";

/** How a column is stored. A `text` that contains a NUL is stored as bytes, or the fallback driver would cut it. */
type Encoding = "json" | "boolean" | "text";
type Encodings<Row> = { readonly [Column in keyof Row]?: Encoding };

/**
 * Rows of one table as plain objects. A `clause` is the SQL after `WHERE`: it is always a constant, and values go
 * beside it as parameters.
 */
export class Table<Row extends { readonly id: string | number }> {
  protected readonly database: Database;
  readonly #name: string;
  readonly #encodings: ReadonlyMap<string, Encoding | undefined>;

  constructor(database: Database, name: string, encodings: Encodings<Row>) {
    this.database = database;
    this.#name = name;
    this.#encodings = new Map(Object.entries(encodings));
  }

  find(id: Row["id"]): Row | undefined {
    return this.one("id = ?", id);
  }

  one(clause: string, ...values: Value[]): Row | undefined {
    const stored = this.database.get<Stored>(`SELECT * FROM ${this.#name} WHERE ${clause} LIMIT 1`, ...values);
    return stored && this.#decode(stored);
  }

  many(clause: string, ...values: Value[]): Row[] {
    return this.select("*", clause, ...values);
  }

  /** The first rows in that order, and how many more there are. */
  protected page(clause: string, order: string, limit: number, ...values: Value[]): Page<Row> {
    const rows = this.many(`${clause} ORDER BY ${order} LIMIT +?`, ...values, limit);
    return { rows, more: rows.length < limit ? 0 : this.count(clause, ...values) - limit };
  }

  count(clause: string, ...values: Value[]): number {
    const sql = `SELECT count(*) AS count FROM ${this.#name} WHERE ${clause}`;
    return this.database.get<{ count: number }>(sql, ...values)?.count ?? 0;
  }

  /** Like `many`. `columns` must be a constant that yields every column of a row. */
  protected select(columns: string, clause: string, ...values: Value[]): Row[] {
    const stored = this.database.all<Stored>(`SELECT ${columns} FROM ${this.#name} WHERE ${clause}`, ...values);
    return stored.map((row) => this.#decode(row));
  }

  /** Returns the new rowid, which is the `id` in a table that numbers its rows. */
  insert(row: Row | Omit<Row, "id">): number {
    const columns = Object.keys(row).map((column) => `"${column}"`);
    const sql = `INSERT INTO ${this.#name} (${columns}) VALUES (${columns.map(() => "?")})`;
    const rowid = this.database.run(sql, ...this.#encode(row));
    this.wrote("id" in row ? row.id : rowid, null, row);
    return rowid;
  }

  /** Writes only the given columns, and returns `row` with them applied. */
  update(row: Row, changes: Partial<Row>): Row {
    const assignments = Object.keys(changes).map((column) => `"${column}" = ?`);
    this.database.run(`UPDATE ${this.#name} SET ${assignments.join()} WHERE id = ?`, ...this.#encode(changes), row.id);
    this.wrote(row.id, row, changes);
    return { ...row, ...changes };
  }

  remove(clause: string, ...values: Value[]): void {
    this.database.transaction(() => {
      const sql = `DELETE FROM ${this.#name} WHERE ${clause} RETURNING id`;
      for (const { id } of this.database.all<Pick<Row, "id">>(sql, ...values)) this.wrote(id, {}, null);
    });
  }

  /** Puts a write into the running operation's journal, once it is committed. */
  protected wrote(id: Row["id"], before: object | null, after: object | null): void {
    this.database.afterCommit(() => recordWrite({ place: this.#name, id, before, after }));
  }

  #encode(row: object): Value[] {
    return Object.entries(row).map(([column, value]) => encode(this.#encodings.get(column), value));
  }

  #decode(stored: Stored): Row {
    const row = { ...stored };
    for (const [column, encoding] of this.#encodings) {
      const value = row[column];
      if (encoding === "boolean") row[column] = value === 1;
      else if (value instanceof Uint8Array) row[column] = Buffer.from(value).toString();
      else if (encoding === "json" && typeof value === "string") row[column] = JSON.parse(value);
    }
    return row as Row;
  }
}

export interface Page<Row> {
  readonly rows: readonly Row[];
  readonly more: number;
}

type Stored = Record<string, unknown>;

export function encode(encoding: Encoding | undefined, value: unknown): Value {
  if (value === null) return null;
  if (encoding === "json") return JSON.stringify(value);
  if (encoding === "boolean") return Number(value);
  return encoding === "text" && typeof value === "string" && value.includes("\0")
    ? Buffer.from(value)
    : (value as Value);
}
