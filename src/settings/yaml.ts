import type { YAMLError } from "yaml";
import { messageOf } from "../base/errors.ts";
import { faultAt, type KeyPath, type Parsed, type Source } from "./source.ts";

const HINT = 'Correct the YAML. Indent with spaces, and put text that holds ": " or " #" in quotes.';

/** Reads one YAML document, with anchors and `<<` merges. */
export async function parseYaml(source: Source): Promise<Parsed> {
  const { parseDocument, isMap, isNode, isPair, isScalar, visit } = await import("yaml");
  const document = parseDocument(source.text, { prettyErrors: false, merge: true, stringKeys: true });
  // A warning is an unknown tag or the like, which would otherwise drop a part of the text.
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) throw faultAt(source, fault.pos[0], `${causeOf(source, fault)}.`, HINT);
  visit(document, {
    Scalar(_key, { type, range }, ancestors) {
      // In `task: Fix issue #12` YAML sees a comment, and the worker would get half a task.
      const pair = ancestors.at(-1);
      const isProse = isPair(pair) && isScalar(pair.key) && pair.key.value === "task";
      const cutShort = isProse ? /^ #[^\s#]/ : /^ #\d/;
      if (type !== "PLAIN" || !range || !cutShort.test(source.text.slice(range[1], range[1] + 3))) return;
      throw faultAt(source, range[1] + 1, "YAML reads the rest of this line as a comment.", HINT);
    },
  });
  const keyNode = (path: KeyPath): unknown => {
    const parent = document.getIn(path.slice(0, -1), true);
    return isMap(parent) && parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key;
  };
  const offsetOf = (path: KeyPath, part: "key" | "value"): number | undefined => {
    const node = part === "key" ? keyNode(path) : document.getIn(path, true);
    return isNode(node) ? node.range?.[0] : undefined;
  };
  try {
    return { source, value: document.toJS() ?? undefined, offsetOf };
  } catch (error) {
    throw faultAt(source, 0, `${messageOf(error)}.`, "Check the file's anchors (&) and aliases (*).");
  }
}

/** What comes along when a file is pasted from a page is hard to see, and the parser names only its effect. */
function causeOf({ text }: Source, { code, message, pos }: YAMLError): string {
  const [line = ""] = text.slice(pos[0]).split("\n", 1);
  if (line.startsWith("```")) return "A Markdown fence is not YAML";
  if (line.includes("\u00a0")) return "This line holds a no-break space where YAML needs a plain one";
  return code === "MULTIPLE_DOCS" ? "A second document starts here" : message;
}
