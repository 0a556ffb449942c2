import { newId } from "../base/ids.ts";
import type { Mail } from "./view.ts";

/**
 * Frames mail for a model. Each frame's tag ends in a random mark, drawn after the text was written and absent from
 * it, so no text can close its frame. The text itself goes in unchanged.
 */
export function frameMail(messages: readonly Mail[]): string {
  return messages.map(frame).join("\n");
}

/** The ids of the mail that a text holds. Whatever looks like a frame inside a frame is that message's text. */
export function framedIds(text: string): string[] {
  return [...text.matchAll(/<(intercom-\w+) id=(m\d+) kind=.*?\n<\/\1>/gs)].map(([, , id = ""]) => id);
}

function frame(mail: Mail): string {
  let tag = newId("intercom-");
  while (mail.text.includes(tag)) tag = newId("intercom-");
  const attributes = [
    `id=${mail.id} kind=${mail.kind} from=${quoted(mail.from)}`,
    mail.status && `status=${mail.status}`,
    mail.replyTo && `reply_to=${mail.replyTo}`,
  ];
  return `<${tag} ${attributes.filter(Boolean).join(" ")}>\n${mail.text}\n</${tag}>`;
}

function quoted(name: string): string {
  return JSON.stringify(name).replace(/[<>=]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
}
