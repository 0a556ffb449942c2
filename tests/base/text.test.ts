import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { decodeText } from "../../src/base/decode.ts";
import { shellWord } from "../../src/base/shell-word.ts";
import { cleanLabel, printable, shorten } from "../../src/base/text.ts";

test("escape sequences are spelt out, and line breaks stay", () => {
  expect(printable("a\x1b[2J\rb\n\u009bc\u202e")).toBe("a\\x1b[2J\\x0db\n\\x9bc\\u202e");
});

test("a label is measured in characters, and refused with a control character", () => {
  expect(cleanLabel("name", ` ${"🧭".repeat(4)} `, 4)).toBe("🧭🧭🧭🧭");
  expect(cleanLabel("name", "👩‍💻", 4)).toBe("👩‍💻");
  expect(() => cleanLabel("name", "abcde", 4)).toThrow("limit of 4 characters");
  expect(() => cleanLabel("name", "a\nb", 4)).toThrow("\\x0a");
  expect(() => cleanLabel("name", " ", 4)).toThrow("empty");
});

test("shortening never splits a character", () => {
  expect(shorten("🧭🧭🧭🧭", 3)).toBe("🧭🧭…");
  expect(shorten("🧭🧭🧭", 3)).toBe("🧭🧭🧭");
});

test.each(["", "a b", "it's", "$(exit 1)", "`x`\n\\"])("a shell reads the word %j back unchanged", (word) => {
  expect(execFileSync("/bin/sh", ["-c", `printf %s ${shellWord(word)}`], { encoding: "utf8" })).toBe(word);
});

test.each([
  ["a BOM", Buffer.from("\ufeffé\n計")],
  ["CRLF", Buffer.from("é\r\n計")],
  ["CR", Buffer.from("é\r計")],
  ["UTF-16LE", Buffer.from("\ufeffé\r\n計", "utf16le")],
  ["UTF-16BE", Buffer.from("\ufeffé\n計", "utf16le").swap16()],
])("text saved with %s reads as the same text", (_form, bytes) => {
  expect(decodeText(bytes, "The file")).toBe("é\n計");
});

test("text in a legacy encoding is refused rather than damaged", () => {
  expect(() => decodeText(Buffer.from("café!", "latin1"), "The file")).toThrow("The file is not valid UTF-8");
});

test.each([
  ["UTF-32", Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0])],
  ["UTF-16 without a byte order mark", Buffer.from("Привет, мир", "utf16le")],
  ["binary data", Buffer.from("a\0src/x.ts\0")],
])("%s is refused by its NUL, and named as a likely cause", (cause, bytes) => {
  expect(() => decodeText(bytes, "The file")).toThrow(new RegExp(`holds a NUL.*${cause}`));
});

test("mixed line ends are content, so a patch that changes them keeps its meaning", () => {
  const patch = "-echo a\r\n+echo a\n";
  expect(decodeText(Buffer.from(patch), "The patch")).toBe(patch);
});

test("carriage returns inside a line stay, however many there are", () => {
  const line = `1%${"\r".repeat(1_000_000)}2%`;
  expect(decodeText(Buffer.from(`${line}\r\r\n`), "The file") === `${line}\n`).toBe(true);
});
