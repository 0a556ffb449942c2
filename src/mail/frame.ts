import { digest, newId } from "../base/ids.ts";
import { printable } from "../base/text.ts";
import { summarizeAccount } from "../git/account.ts";
import type { Mail } from "./view.ts";

/** An opening tag, and the text up to its closing tag if there is one. */
const FRAME =
  /<(?<tag>intercom-[0-9a-f]+(?:_(?<check>\w+))?) id=(?<id>m\d+) kind=(?<rest>[^\n]*)(?:\n(?<body>.*?)\n<\/\k<tag>>)?/gs;
/** Agents escape some markup in what they pass on. That loses nothing, so the checksum leaves these characters out. */
const ESCAPED = /&(amp;)*(lt;|gt;)?|[<>\\]/g;
/** Room for the notes that say how to read on and how to answer. */
const NOTES_BYTES = 160;

/** A message, or the part of it that starts at `offset`. */
type Framed = Mail & { readonly offset?: number };

export interface FoundFrame {
  readonly id: string;
  /** False if its end, or a part of its text, is missing. */
  readonly whole: boolean;
}

/**
 * Frames mail for a model. Each frame's tag holds a random mark, drawn after the text was written and absent from it,
 * so no text can close its frame. It also holds a checksum, which shows a cut. The text itself goes in unchanged.
 */
export function frameMail(messages: readonly Framed[]): string {
  return messages.map(frame).join("\n");
}

/**
 * The frames that a text holds, without those of later pages, which say nothing of a message's start. Whatever looks
 * like a frame inside a frame is that message's text.
 */
export function framesIn(text: string): FoundFrame[] {
  const firstPages = [...text.matchAll(FRAME)].filter(({ groups }) => !groups?.rest?.includes(" offset="));
  return firstPages.map(({ groups: { id = "", check, body } = {} }) => ({
    id,
    // The frames of earlier versions have no checksum.
    whole: body !== undefined && (check === undefined || check === checksum(body)),
  }));
}

/** The most that a message takes of a model's input: its text made printable, its frame, and the notes beside it. */
export function framedBytes(mail: Mail): number {
  return Buffer.byteLength(frame({ ...mail, text: "" })) + Buffer.byteLength(printable(mail.text)) + NOTES_BYTES;
}

function frame(mail: Framed): string {
  let mark = newId("intercom-");
  while (mail.text.includes(mark)) mark = newId("intercom-");
  const tag = `${mark}_${checksum(mail.text)}`;
  const attributes = [
    `id=${mail.id} kind=${mail.kind} from=${quoted(mail.from)}`,
    mail.status && `status=${mail.status}`,
    mail.replyTo && `reply_to=${mail.replyTo}`,
    mail.git && `git=${quoted(summarizeAccount(mail.git))}`,
    mail.offset && `offset=${mail.offset}`,
  ];
  return `<${tag} ${attributes.filter(Boolean).join(" ")}>\n${mail.text}\n</${tag}>`;
}

function quoted(name: string): string {
  return JSON.stringify(name).replace(/[<>=]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
}

function checksum(text: string): string {
  return digest(text.replace(ESCAPED, "")).slice(0, 6);
}
