import { CoreError } from "./errors.ts";

const DIGITS = "0123456789bcdfghjkmnpqrstvwxyz";
const ADDRESS = /^t[1-9][0-9bcdfghjkmnpqrstvwxyz]*$/;

/** The address of the nth terminal: a first digit from 1 to 9, then a tail in base 30. */
export function addressAt(counter: number): string {
  let rest = counter - 1;
  let tails = 1;
  for (; rest >= 9 * tails; tails *= DIGITS.length) rest -= 9 * tails;
  let tail = "";
  for (; tails > 1; tails /= DIGITS.length) {
    tail = DIGITS.charAt(rest % DIGITS.length) + tail;
    rest = Math.floor(rest / DIGITS.length);
  }
  return `t${rest + 1}${tail}`;
}

/** The rule for the names of terminals and documents. */
export function assertName(name: string): void {
  if (!/^[a-z0-9][a-z0-9._-]{0,31}$/.test(name) || ADDRESS.test(name)) {
    throw new CoreError("invalid_params", `invalid name ${JSON.stringify(name)}`);
  }
}

export type Labels = Record<string, string>;

/** An empty value deletes its key. */
export function mergeLabels(labels: Labels, changes: Labels): Labels {
  const bad = Object.keys(changes).find((key) => key === "" || key.includes("="));
  if (bad !== undefined) throw new CoreError("invalid_params", `invalid label key ${JSON.stringify(bad)}`);
  return Object.fromEntries(Object.entries({ ...labels, ...changes }).filter(([, value]) => value !== ""));
}

export function hasLabels(labels: Labels, wanted: Labels): boolean {
  return Object.entries(wanted).every(([key, value]) => labels[key] === value);
}
