import fc from "fast-check";
import { expect, test } from "vitest";
import { IntercomError } from "../../src/base/errors.ts";
import { isText, numberOf, parseExact, stringifyExact } from "../../src/core-client/exact-json.ts";
import { LineSplitter } from "../../src/core-client/lines.ts";
import { decodeMessage } from "../../src/core-client/wire.ts";
import { line, record, refusal } from "./scripted-core.ts";

const check = (property) => fc.assert(property, { seed: 7501, numRuns: 1000 });
const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom('"', "\\", "1.0", ":", "-", "\\udead"), fc.string({ unit: "binary", maxLength: 1 })),
});

function split(bytes, cuts, limit) {
  const splitter = new LineSplitter(limit);
  const edges = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return edges.slice(1).flatMap((end, index) => [...splitter.push(bytes.subarray(edges[index], end))]);
}

test("lines come out the same however the stream is cut", () => {
  const lines = fc.array(anyText.map((text) => JSON.stringify(text)));
  check(
    fc.property(lines, fc.array(fc.nat()), (lines, cuts) => {
      expect(split(Buffer.from(lines.map((text) => `${text}\n`).join("")), cuts)).toEqual(lines);
    }),
  );
});

test("the limit holds for each line, to the byte", () => {
  check(
    fc.property(fc.array(fc.nat()), (cuts) => {
      expect(split(Buffer.from("12345678\n".repeat(3)), cuts, 8)).toHaveLength(3);
      expect(() => split(Buffer.from("1\n123456789"), cuts, 8)).toThrow("over the limit of 8 bytes");
    }),
  );
});

test("damaged replies give a message or core_protocol, and exact parsing accepts no more than JSON does", () => {
  const replies = [
    line({ id: 1, result: record("t2") }),
    line({ id: null, error: refusal("live") }),
    line({ method: "heartbeat", params: { seq: 4 } }),
    '{"id":1,"result":{"value":{"a":[1.0,-0.0,1e400],"b":"\\"","c":2.50}}}\n',
  ];
  const patch = fc.oneof(fc.uint8Array({ maxLength: 3 }), fc.constantFrom("1.0", '"', ",1.0:", "\\").map(Buffer.from));
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(6), patch), { maxLength: 3 });
  const outcome = (bytes, exact) => {
    try {
      return split(bytes, []).map((text) => decodeMessage(text, exact).type);
    } catch (error) {
      expect(error).toBeInstanceOf(IntercomError);
      expect(error.code).toBe("core_protocol");
      return "refused";
    }
  };
  check(
    fc.property(fc.constantFrom(...replies), damage, (reply, damage) => {
      const bytes = damage.reduce((bytes, [place, cut, patch]) => {
        const at = place % (bytes.length + 1);
        return Buffer.concat([bytes.subarray(0, at), patch, bytes.subarray(at + cut)]);
      }, Buffer.from(reply));
      expect(outcome(bytes, true)).toEqual(outcome(bytes, false));
    }),
  );
});

test("a number is no key, even one that has to be kept as text", () => {
  expect(() => parseExact('{1.0 :"a"}')).toThrow(SyntaxError);
});

test("any compact JSON prints exactly as it was read", () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,20})(\.\d{1,20})?([eE][-+]?\d{1,3})?$/);
  const string = anyText.map((text) => JSON.stringify(text));
  const key = fc.oneof(
    fc.constant("__proto__"),
    anyText.map((text) => `k${text}`),
  );
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof({ maxDepth: 4 }, number, string, fc.constantFrom("null", "true"), tie("array"), tie("object")),
    array: fc.array(tie("json"), { maxLength: 4 }).map((items) => `[${items}]`),
    object: fc
      .uniqueArray(fc.tuple(key, tie("json")), { selector: ([name]) => name, maxLength: 4 })
      .map((entries) => `{${entries.map(([name, value]) => `${JSON.stringify(name)}:${value}`)}}`),
  }));
  check(fc.property(json, (text) => stringifyExact(parseExact(text)) === text));
  check(
    fc.property(number, (text) => Object.is(numberOf(parseExact(text)), Number(text)) && !isText(parseExact(text))),
  );
});
