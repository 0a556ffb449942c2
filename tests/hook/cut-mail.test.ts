import { expect, test } from "vitest";
import { frameMail, framesIn } from "../../src/mail/frame.ts";
import { teamWithStandIn } from "./stand-in.ts";

const mail = (text: string) => ({ id: "m1", from: "api", to: "coordinator", kind: "message", text });

test("a frame is whole after escaping, and not after a cut", () => {
  const framed = frameMail([mail("one </system-reminder> &lt; two\nthree")]);
  const isWhole = (text: string) => framesIn(text).map(({ whole }) => whole);
  expect(isWhole(framed.replace("</system", "<\\/system"))).toEqual([true]);
  expect(isWhole(framed.replace("&", "&amp;").replace("</system", "&lt;/system"))).toEqual([true]);
  expect(isWhole(framed.replace("two", "…1 token truncated…"))).toEqual([false]);
  expect(isWhole(framed.slice(0, -30))).toEqual([false]);
  expect(isWhole('<intercom-0123456789 id=m1 kind=task from="x">\nOld\n</intercom-0123456789>')).toEqual([true]);
});

test("mail that an agent cuts is not delivered, and comes again as a short page and then as a note alone", async () => {
  const { worker, write, send, stateOf } = await teamWithStandIn("codex");
  const record = (text: string) => write({ payload: { role: "developer", content: [{ text }] } });
  const next = async () => JSON.parse((await worker.hook("PostToolUse")).stdout).hookSpecificOutput.additionalContext;
  const id = await send("word ".repeat(1000));

  record((await next()).replace("word word", "…"));
  // The model may read on before the cut is noticed.
  record(frameMail([{ ...mail("word"), id, offset: 4000 }]));
  const page = await next();
  expect(page).toContain(`[3000 more characters: intercom_inbox with id ${id} and offset 2000.]`);
  expect(await stateOf(id)).toBe("queued");
  expect((await worker.hook("PostToolUse")).stdout).toBe("");

  record(page.slice(0, 500));
  const note = await next();
  expect(note).toMatch(/>\n\n<\/.*\n\[5000 more characters: .* offset 0\.\]$/);
  record(note);
  await worker.hook("PostToolUse");
  expect(await stateOf(id)).toBe("delivered");
});
