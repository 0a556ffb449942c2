import fc from "fast-check";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { removeJson, setJson } from "../../src/settings/json-edit.ts";

const gap = fc.constantFrom("", " ", "\n", "\n  ", "\r\n\t", " // a, note\n", " /* b, note */ ");
const member = fc.tuple(gap, fc.constantFrom("1", '"x,y"', "[]", '{ "n": 1 }'), gap);

/** Objects as people write them: any spacing, comments, and perhaps a trailing comma. */
const documents = fc.tuple(fc.array(member, { maxLength: 4 }), fc.boolean(), gap).map(([members, comma, tail]) => {
  const body = members.map(([before, value, after], index) => `${before}"k${index}": ${value}${after}`).join(",");
  return `{${body}${comma && body ? "," : ""}${tail}}`;
});

function read(text) {
  const errors = [];
  const value = parse(text, errors, { allowTrailingComma: true });
  expect(errors).toEqual([]);
  return { value, notes: text.split("note").length };
}

test("setting a key changes no other value and keeps every comment, and so does removing one", () => {
  fc.assert(
    fc.property(documents, fc.nat(3), (text, index) => {
      const { value, notes } = read(text);
      const added = setJson(text, ["a", "b", 0], { c: true });
      expect(read(added)).toEqual({ value: { ...value, a: { b: [{ c: true }] } }, notes });
      expect(read(removeJson(added, ["a", "b", 0]))).toEqual({ value, notes });
      const { [`k${index}`]: _, ...rest } = value;
      expect(read(removeJson(text, [`k${index}`]))).toEqual({ value: rest, notes });
    }),
    { seed: 4, numRuns: 1000 },
  );
});
