import { isLosslessNumber, parse } from "lossless-json";

/** JSON that is already in core's form, and goes into a message as it is. */
export class Encoded {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** Writes JSON as core does: compact, with sorted keys. */
export function encode(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
  if (value instanceof Encoded) return value.text;
  if (isLosslessNumber(value)) return encodeNumber(value.value);
  if (Array.isArray(value)) return `[${value.map(encode).join(",")}]`;
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, member]) => `${JSON.stringify(key)}:${encode(member)}`);
  return `{${members.join(",")}}`;
}

/** Integers of 64 bits stay exact. Any other number becomes a double, and is still written as one. */
function encodeNumber(text: string): string {
  if (/^(0|-?[1-9]\d*)$/.test(text) && BigInt(text) >= -(2n ** 63n) && BigInt(text) < 2n ** 64n) return text;
  const double = Number(text);
  if (Object.is(double, -0)) return "-0.0";
  const written = JSON.stringify(double).replace("e+", "e");
  return /^-?\d+$/.test(written) ? `${written}.0` : written;
}

/** Reads JSON, keeping the exact text of each number. */
export function decodeExactly(text: string): unknown {
  return parse(text, undefined, { onDuplicateKey: ({ newValue }) => newValue });
}

/** Reads JSON, and like core refuses half a surrogate pair. */
export function decode(text: string): unknown {
  if (!/\\ud[89a-f]/i.test(text)) return JSON.parse(text);
  return JSON.parse(text, (key, value) => {
    if (/\p{Cs}/u.test(key) || (typeof value === "string" && /\p{Cs}/u.test(value))) {
      throw new SyntaxError("lone surrogate in hex escape");
    }
    return value;
  });
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
