import { hasCode, IntercomError } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import type { Cli } from "./cli.ts";

/**
 * Runs a command that may need `--yes`. If it does and a person is at the terminal, shows why and asks.
 * `confirmed` gets the refusal, so that it can act on exactly what the person was shown.
 */
export async function confirming(
  cli: Cli,
  question: string,
  attempt: () => Promise<void>,
  confirmed: (refusal: IntercomError) => Promise<void>,
): Promise<void> {
  const { stdin, stderr } = cli.streams;
  try {
    await attempt();
  } catch (error) {
    if (!hasCode(error, "confirmation_required") || cli.json || !stdin.isTTY || !stderr.isTTY) throw error;
    stderr.write(`${printable(error.message)}\n${question} [y/N] `);
    if (/^y(es)?$/i.test((await readLine(cli)).trim())) return confirmed(error);
    throw new IntercomError("cancelled", "Not confirmed.", { hint: "Answer y, or give --yes." });
  }
}

/** Empty at the end of input, or on an interrupt. */
async function readLine({ streams, signal }: Cli): Promise<string> {
  const { createInterface } = await import("node:readline");
  const reader = createInterface({ input: streams.stdin, terminal: false, signal });
  try {
    for await (const line of reader) return line;
    return "";
  } finally {
    reader.close();
  }
}
