// An error on its way from another machine. Its steps stay data, so that home can word them for its own reader.

import type { ErrorCode } from "../base/errors.ts";
import { ERROR_KINDS, IntercomError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { recordWrite } from "../base/journal.ts";
import type { CommandName, NextStep } from "../base/next-step.ts";
import { forPerson, Hint, joinHints, person } from "../base/next-step.ts";
import type { Failure, HintParts } from "./protocol.ts";

/** These look at or change the machine that they are given on. Home passes any other command on. */
const LOCAL_COMMANDS: readonly string[] = ["trust", "setup", "layout", "takeover"] satisfies CommandName[];

export function toFailure({ code, message, advice, changed, done, details }: IntercomError): Failure {
  const hint = { person: partsOf(advice, true), model: partsOf(advice, false) };
  return { code, message, hint, changed, done, details };
}

/** What the machine did before it failed goes into the running operation's journal. */
export function fromFailure(machine: string, { code, message, hint, changed, done, details }: Failure): IntercomError {
  for (const { kind, subject, text } of done) {
    const after = { kind, subject, text: `${text} on ${machine}` };
    recordWrite({ place: "machine", id: `${machine} ${kind} ${subject}`, before: {}, after });
  }
  const [forOnePerson, forModel] = [hintOf(machine, hint.person), hintOf(machine, hint.model)];
  return new IntercomError(
    isErrorCode(code) ? code : "internal",
    `On ${machine}: ${withAddressesOf(machine, message)}`,
    {
      hint: forPerson(forOnePerson, forModel),
      changed,
      details: { ...details, machine },
    },
  );
}

/**
 * Spells the terminals in Intercom's own words as home's core knows them. At home, `hc kill t9` would end another.
 * Only the first line counts, as a screen may follow. In `t2 (t1)`, `t2` is a worker's name, and stays as it is.
 */
export function withAddressesOf(machine: string, text: string): string {
  const terminal = /(?<=\(|`hc kill |started by )t[1-9][0-9a-z]*\b|(?<= |^)t[1-9][0-9a-z]*(?= \((?!t[1-9]))/g;
  return text.replace(/^.*/, (first) => first.replace(terminal, (address) => `${machine}/${address}`));
}

function partsOf(advice: Hint, isPerson: boolean): HintParts {
  const mark = newId("\0");
  const marked =
    (as: "step" | "flags") =>
    ({ operation, input, needs }: NextStep) =>
      `${mark}${JSON.stringify({ as, step: { operation, input, needs } })}${mark}`;
  const text = advice.wordFor({ isPerson, step: marked("step"), flags: marked("flags") });
  return text.split(mark).map((part, index) => (index % 2 === 0 ? part : JSON.parse(part)));
}

function hintOf(machine: string, parts: HintParts): Hint {
  const hints = parts.map((part) => {
    if (typeof part === "string") return withAddressesOf(machine, part);
    const { as, step: next } = part;
    if (as === "flags") return new Hint((reader) => reader.flags(next));
    if (LOCAL_COMMANDS.includes(next.operation)) return `${person().step(next)} on ${machine}`;
    return new Hint((reader) => reader.step(next), [next]);
  });
  return joinHints(hints, "");
}

function isErrorCode(code: string): code is ErrorCode {
  return Object.hasOwn(ERROR_KINDS, code);
}
