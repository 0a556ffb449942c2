import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { tempFolder } from "./folders.ts";
import { CLI } from "./team.ts";

export const PROGRAM = fileURLToPath(new URL("puppet-program.mjs", import.meta.url));

/** Starts a real worker whose commands the test chooses. They run inside its terminal, with its environment. */
export async function startPuppet(lead, name, { args = [], ...request } = {}) {
  const socket = join(tempFolder(), "s");
  const started = await lead.library.startWorker({
    name,
    argv: [process.execPath, PROGRAM, socket, CLI, ...args],
    ...request,
  });
  return { ...started, ...(await stringsOf(socket)) };
}

/** Gives orders to the puppet that listens there. */
export async function stringsOf(socket) {
  const order = async (what, fields = {}) => {
    const connection = connect(socket);
    connection.write(`${JSON.stringify({ do: what, ...fields })}\n`);
    // A puppet that ends in the middle of an order gives no answer.
    return JSON.parse((await text(connection).catch(() => "")) || "{}");
  };
  // Its socket exists a moment before it listens.
  await expect.poll(() => order("describe")).toHaveProperty("pid");
  const cli = (...words) => order("cli", { args: words });
  const ok = async (...words) => {
    const { code, error, result } = await cli(...words);
    expect({ code, error }).toEqual({ code: 0, error: undefined });
    return result;
  };
  return {
    order,
    cli,
    ok,
    print: (output) => order("print", { output }),
    /** Reports its status to core, as agents do. */
    signal: (state) => order("print", { output: `\x1b]7501;state=${state}\x1b\\` }),
    exit: (code) => order("exit", { code }),
    /** Reads its mail until a handoff is requested. */
    async awaitRequest() {
      while (!(await ok("inbox", "--wait")).messages.some(({ kind }) => kind === "handoff_request"));
    },
  };
}
