import type { TerminalRun } from "../ledger/records.ts";

const TOKEN_CHARACTERS = 8;
/** Core allows a name 32 characters. */
const WORD_CHARACTERS = 32 - TOKEN_CHARACTERS - 1;

/**
 * A name such as `api.38df9748`, which the app shows in its list of agents. Core allows only lower-case ASCII letters,
 * digits and `._-`, and only one live terminal of a name.
 */
export function newTerminalName(title: string, token: string): string {
  const unaccented = title.normalize("NFKD").replace(/\p{M}/gu, "");
  const words = unaccented.toLowerCase().match(/[a-z0-9]+/g) ?? ["worker"];
  return `${words.join("-").slice(0, WORD_CHARACTERS).replace(/-$/, "")}.${token.slice(0, TOKEN_CHARACTERS)}`;
}

/**
 * A run keeps the name that it was first sent with, so that core refuses a second copy of it.
 * A record of ledger format 1 has no name saved, and was sent with this one.
 */
export function terminalNameOf({ terminalName, token }: TerminalRun): string {
  return terminalName ?? `intercom-${token.slice(0, 23)}`;
}
