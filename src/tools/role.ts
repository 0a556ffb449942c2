import { IntercomError } from "../base/errors.ts";
import type { Role } from "../operations/tool.ts";
import type { Client } from "../team/client.ts";
import { findOwnRun } from "../team/own-run.ts";

/** Which tools to offer. It needs no core. It gives no rights either: every call checks its caller again. */
export async function roleOf(client: Client): Promise<Role> {
  if (!client.runtime.env.INTERCOM_TOKEN) return "coordinator";
  try {
    return (await findOwnRun(client.runtime, client.ledger)) ? "worker" : "coordinator";
  } catch (error) {
    // It was launched as a worker, and its calls will say what is wrong.
    if (error instanceof IntercomError) return "worker";
    throw error;
  }
}
