import { diffArrays } from "diff";

/**
 * What an edit takes out and puts in, as lines. A line is compared piece by piece, split after each comma and
 * around each bracket, so that a file written on one line doesn't have its keys printed.
 */
export function changedLines(before: string, after: string): { removed: string[]; added: string[] } {
  const changes = diffArrays(piecesOf(before), piecesOf(after));
  const lines = (side: "removed" | "added"): string[] =>
    changes
      .filter((change) => change[side])
      .flatMap(({ value }) => value.join("").split(/[\r\n]+/))
      .filter((line) => !/^[\s,]*$/.test(line))
      .map((line) => line.replace(/^, */, ""));
  return { removed: lines("removed"), added: lines("added") };
}

function piecesOf(text: string): string[] {
  return text.split(/(?=[\r\n,])|(?=[{}[\]])|(?<=[{}[\],])/);
}
