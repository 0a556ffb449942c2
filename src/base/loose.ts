// Reading another program's data, whose shape is its own to change.

/** A property or item, or undefined if the value has none. */
export function field(value: unknown, key: string | number): unknown {
  return typeof value === "object" && value !== null ? Reflect.get(value, key) : undefined;
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
