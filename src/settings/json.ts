import * as jsonc from "jsonc-parser";
import type { IntercomError } from "../base/errors.ts";
import { shorten } from "../base/text.ts";
import { faultAt, type KeyPath, type Parsed, type Source } from "./source.ts";

const DEPTH = 64;

const PROBLEMS: Partial<Record<ReturnType<typeof jsonc.printParseErrorCode>, string>> = {
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  ColonExpected: "a colon is missing",
  CommaExpected: "a comma is missing",
  EndOfFileExpected: "there is more text after the end",
  InvalidCharacter: "a tab inside quotes must be written \\t",
  InvalidEscapeCharacter: "a backslash inside quotes must be written \\\\",
  PropertyNameExpected: "a key in double quotes is missing",
  UnexpectedEndOfComment: "this comment is never closed",
  UnexpectedEndOfString: "this text has no closing quote on its line",
  ValueExpected: "a value is missing",
};

/** Reads JSON, with comments and trailing commas. A repeated key is refused, as one of the two would be lost. */
export function parseJson(source: Source): Parsed {
  assertShallow(source);
  const errors: jsonc.ParseError[] = [];
  const tree = jsonc.parseTree(source.text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) throw syntaxFault(source, errors[0]);
  const offsetOf = (path: KeyPath, part: "key" | "value"): number | undefined => {
    const steps = path.map((step) => (typeof step === "number" ? step : String(step)));
    const node = tree && jsonc.findNodeAtLocation(tree, steps);
    return (part === "key" ? node?.parent : node)?.offset;
  };
  if (tree) assertUsableKeys(source, tree);
  return { source, value: tree && jsonc.getNodeValue(tree), offsetOf };
}

/** The parser recurses, so it is stopped well before the stack runs out. */
function assertShallow(source: Source): void {
  let depth = 0;
  const enter = (offset: number): void => {
    if (++depth > DEPTH) throw faultAt(source, offset, `nested more than ${DEPTH} levels deep.`, "Check the file.");
  };
  const leave = (): void => void depth--;
  jsonc.visit(source.text, { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave });
}

function syntaxFault(source: Source, { error, offset, length }: jsonc.ParseError): IntercomError {
  const found = shorten(source.text.slice(offset, offset + length), 40);
  const problem = PROBLEMS[jsonc.printParseErrorCode(error)] ?? `${found} is not JSON`;
  return faultAt(source, offset, `${problem}.`, 'Correct the JSON. Keys and text go in straight double quotes (").');
}

function assertUsableKeys(source: Source, { type, children = [] }: jsonc.Node): void {
  const seen = new Set<string>();
  for (const child of children) {
    if (type === "object") {
      const key: string = child.children?.[0]?.value;
      if (seen.has(key)) throw faultAt(source, child.offset, `"${key}" is given twice.`, "Remove one of the two.");
      // Validation would drop this one without a word.
      if (key === "__proto__") throw faultAt(source, child.offset, `"${key}" can't be a key.`, "Use another name.");
      seen.add(key);
    }
    assertUsableKeys(source, child);
  }
}
