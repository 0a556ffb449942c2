import { hasCode, IntercomError } from "../base/errors.ts";
import type { CoreConnection, Queryable } from "../core-client/connection.ts";
import { LAYOUT_DOCUMENT } from "../core-client/methods.ts";
import { LayoutDocument } from "./document.ts";

export interface StoredLayout {
  readonly document: LayoutDocument;
  readonly version: number;
}

export interface Swapped {
  /** The layout with the edit in place, whoever wrote it. */
  readonly document: LayoutDocument;
  readonly written: boolean;
}

export type Edit = (document: LayoutDocument) => LayoutDocument;

export async function readLayout(connection: Queryable): Promise<StoredLayout> {
  const { value, version } = await connection.query("doc.get", { name: LAYOUT_DOCUMENT });
  return { document: new LayoutDocument(value), version };
}

/**
 * One compare-and-swap: it writes at most once, and not at all if `edit` returns its argument. After a conflict it
 * only checks whether the other writer happened to make the same change.
 */
export async function swapLayout(connection: Pick<CoreConnection, "query" | "mutate">, edit: Edit): Promise<Swapped> {
  const { document, version } = await readLayout(connection);
  const edited = edit(document);
  if (edited === document) return { document, written: false };
  try {
    await connection.mutate("doc.set", { name: LAYOUT_DOCUMENT, value: edited.value, version });
    return { document: edited, written: true };
  } catch (error) {
    if (!hasCode(error, "conflict")) throw error;
    return { document: await checkAfterConflict(connection, edit, error), written: false };
  }
}

async function checkAfterConflict(connection: Queryable, edit: Edit, conflict: IntercomError): Promise<LayoutDocument> {
  try {
    const { document } = await readLayout(connection);
    if (edit(document) === document) return document;
  } catch (error) {
    // If the second read fails too, report the conflict, which is what stopped the write.
    if (!(error instanceof IntercomError)) throw error;
  }
  throw conflict.with({
    message: "herdr's layout changed while it was being edited, so the edit was not written.",
    hint: "Give the same command again: it continues from where this one stopped.",
    cause: conflict,
  });
}
