// Helpers for reading another program's data without assuming its shape, which may change at any time.

/** A property or item, or undefined if the value has none. */
export function field(value: unknown, key: string | number): unknown {
  return typeof value === "object" && value !== null ? Reflect.get(value, key) : undefined;
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
