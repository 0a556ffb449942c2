import { createHash, randomBytes } from "node:crypto";

/** A short id that people can type, such as `w3fa9c01b2e`. */
export function newId(prefix: string): string {
  return prefix + randomBytes(5).toString("hex");
}

/** 128 random bits, in hex. */
export function newToken(): string {
  return randomBytes(16).toString("hex");
}

/** A short hash of the text, safe to use in a file name. */
export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 20);
}
