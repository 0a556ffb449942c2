// A bundle's file in the state folder, while it crosses in pieces. Both ends use this.
import { appendFileSync, closeSync, mkdirSync, openSync, readdirSync, readSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { IntercomError } from "../base/errors.ts";
import type { TeamScope } from "../team/scope.ts";
import { PIECE_BYTES } from "./actions.ts";

/** No call takes this long, so such a file was left by a transfer that was cut. */
const ABANDONED_MS = 60 * 60_000;

export function bundleFile({ ledger, runtime }: TeamScope, id: string): string {
  const folder = join(ledger.stateDir, "bundles");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const file of readdirSync(folder).map((name) => join(folder, name))) {
    const writtenMs = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Number.POSITIVE_INFINITY;
    if (runtime.now() - writtenMs > ABANDONED_MS) rmSync(file, { force: true });
  }
  return join(folder, id);
}

export function sizeOfBundle(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.size ?? 0;
}

/** As base64. */
export function readPiece(file: string, offset: number): string {
  const piece = Buffer.alloc(Math.max(0, Math.min(PIECE_BYTES, sizeOfBundle(file) - offset)));
  const descriptor = openSync(file, "r");
  try {
    return piece.subarray(0, readSync(descriptor, piece, 0, piece.length, offset)).toString("base64");
  } finally {
    closeSync(descriptor);
  }
}

/** Git checks the whole when it reads the bundle. */
export function appendPiece(file: string, offset: number, piece: string): void {
  if (piece === "" || sizeOfBundle(file) !== offset) {
    throw new IntercomError("wrong_state", "A piece of the commits was lost on its way.", {
      hint: "Give the command again.",
    });
  }
  appendFileSync(file, piece, { encoding: "base64", mode: 0o600 });
}
