// Helpers for reading another program's data without assuming its shape, which may change at any time.

/** A property or item, or undefined if the value has none. */
export function field(value: unknown, key: string | number): unknown {
  return typeof value === "object" && value !== null ? Reflect.get(value, key) : undefined;
}

/** A number that can be added up, or 0 if the value has none under that key. */
export function countOf(value: unknown, key: string): number {
  const count = field(value, key);
  return typeof count === "number" && count > 0 ? count : 0;
}

/** The value at the end of a path of keys. */
export function fieldAt(value: unknown, ...keys: readonly (string | number)[]): unknown {
  return keys.reduce<unknown>(field, value);
}

/** Empty if the value has no text at that path. */
export function textAt(value: unknown, ...keys: readonly (string | number)[]): string {
  const text = fieldAt(value, ...keys);
  return typeof text === "string" ? text : "";
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
