import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { piConversation } from "../../src/hosts/pi/conversation.ts";
import { mailIn } from "../../src/hosts/pi/extension/receipts.ts";
import { tempFolder } from "../support/folders.ts";

const SEEDED = { seed: 20_261_225, numRuns: 300 };
const RECEIPT = "h0123456789";
const path = join(tempFolder(), "session.jsonl");
const conversation = { id: "ours", transcript: path };

const line = (entry) => Buffer.from(`${JSON.stringify(entry)}\n`);
const header = (id) => line({ type: "session", version: 3, id });
const message = (role, text, more = {}) => ({
  type: "message",
  message: { role, content: [{ type: "text", text }], ...more },
});
const result = message("toolResult", `Handoff ${RECEIPT} is saved.`, { isError: false });

const text = fc.string({ unit: "binary" });
/** Lines that hold the receipt without being the call's successful result, and lines that are no entry at all. */
const noise = fc.oneof(
  fc.constantFrom("user", "assistant", "custom").map((role) => line(message(role, JSON.stringify(result)))),
  fc.constant(line(message("toolResult", RECEIPT, { isError: true }))),
  text.map((said) => line(message("toolResult", said))),
  text.map((said) => line({ type: "custom_message", content: `${said}\n${JSON.stringify(result)}\n` })),
  fc.jsonValue().map((value) => line({ type: "message", message: value })),
  fc.jsonValue().map(line),
  fc.uint8Array().map((bytes) => Buffer.concat([bytes, Buffer.from("\n")])),
  fc.nat(line(result).length - 2).map((cut) => Buffer.concat([line(result).subarray(0, cut), Buffer.from("\n")])),
);
const noises = fc.array(noise, { maxLength: 8 }).map((lines) => Buffer.concat(lines));

test("a handoff's result counts exactly when its whole line lies after the offset", () => {
  fc.assert(
    fc.property(noises, noises, fc.nat(), fc.nat(), (before, after, from, upTo) => {
      const whole = Buffer.concat([before, line(result), after]);
      const [offset, size] = [from % (before.length + 20), whole.length - (upTo % (after.length + 20))];
      writeFileSync(path, whole.subarray(0, size));
      const intact = offset <= before.length && size >= before.length + line(result).length;
      expect(piConversation.handoffSince(conversation, offset, RECEIPT).resultSaved).toBe(intact);
    }),
    SEEDED,
  );
});

test("a transcript is ours exactly when its first line is our whole header, whatever follows", () => {
  const ours = header("ours");
  const first = fc.oneof(fc.constant(ours), fc.constant(header("theirs")), noise);
  fc.assert(
    fc.property(first, noises, fc.boolean(), (head, rest, oursLater) => {
      writeFileSync(path, Buffer.concat([head, rest, ...(oursLater ? [ours] : [])]));
      expect(piConversation.verify(conversation).kind).toBe(head === ours ? "ours" : "other");
    }),
    SEEDED,
  );
});

test("only the details that Intercom attached count as receipts for mail, never a text", () => {
  const ids = fc.array(fc.nat().map((number) => `m${number}`));
  const carrier = fc.tuple(ids, fc.boolean()).map(([intercomMail, inResult]) => {
    const details = { intercomMail };
    return [inResult ? message("toolResult", "", { details }) : { type: "custom_message", details }, intercomMail];
  });
  const forged = { details: { intercomMail: ["forged"] } };
  const other = fc
    .oneof(
      fc.jsonValue(),
      fc.constant(message("toolResult", JSON.stringify(forged))),
      fc.constant(message("assistant", "", forged)),
      fc.jsonValue().map((details) => ({ type: "custom_message", content: JSON.stringify(forged), details })),
    )
    .map((entry) => [entry, []]);
  fc.assert(
    fc.property(fc.array(fc.oneof(carrier, other)), (pairs) => {
      expect(mailIn(pairs.map(([entry]) => entry))).toEqual(new Set(pairs.flatMap(([, carried]) => carried)));
    }),
    SEEDED,
  );
});
