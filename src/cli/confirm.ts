import { hasCode, IntercomError } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import type { Cli } from "./cli.ts";

/**
 * Runs a command that may need `--yes`. If it does and a person is at the terminal, shows why and asks.
 * `confirmed` gets the refusal, so that it can act on exactly what the person was shown.
 */
export async function confirming(
  cli: Cli,
  { question, otherWay = "Answer y, or give --yes." }: { readonly question: string; readonly otherWay?: string },
  attempt: () => Promise<void>,
  confirmed: (refusal: IntercomError) => Promise<void>,
): Promise<void> {
  try {
    await attempt();
  } catch (error) {
    if (!hasCode(error, "confirmation_required") || cli.json || !hasTerminal(cli)) throw error;
    if (await askYesOrNo(cli, error.message, question)) return confirmed(error);
    throw new IntercomError("cancelled", "Not confirmed.", { hint: otherWay });
  }
}

export function hasTerminal({ streams: { stdin, stderr } }: Cli): boolean {
  return !!stdin.isTTY && !!stderr.isTTY;
}

export async function askYesOrNo(cli: Cli, text: string, question: string): Promise<boolean> {
  const { stderr } = cli.streams;
  stderr.write(`${printable(text)}\n${question} [y/N] `);
  const answer = await readLine(cli);
  if (answer === undefined) stderr.write("\n");
  return /^y(es)?$/i.test(answer?.trim() ?? "");
}

/** Undefined at the end of input, or on an interrupt. */
async function readLine({ streams, signal }: Cli): Promise<string | undefined> {
  const { createInterface } = await import("node:readline");
  const reader = createInterface({ input: streams.stdin, terminal: false, signal });
  try {
    for await (const line of reader) return line;
    return undefined;
  } finally {
    reader.close();
  }
}
