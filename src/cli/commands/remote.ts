import { readFileSync } from "node:fs";
import { messageOf } from "../../base/errors.ts";
import type { Runtime } from "../../base/runtime.ts";
import { serve } from "../../guest/serve.ts";

/** The hidden command that a team's home runs on this machine. People never give it, so it has no help. */
export async function serveHome(runtime: Runtime): Promise<number> {
  try {
    const reply = await serve(runtime, readFileSync(0, "utf8"));
    process.stdout.write(`${JSON.stringify(reply)}\n`);
    return 0;
  } catch (error) {
    process.stderr.write(`${messageOf(error)}\n`);
    return 1;
  }
}
