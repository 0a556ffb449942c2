import { IntercomError } from "../base/errors.ts";
import { recordOfBearer } from "../team/bearer.ts";
import type { Session } from "../team/session.ts";
import type { Role } from "./tool.ts";

/** Which tools to offer. It needs no core, and grants nothing: each call proves its caller afresh. */
export async function roleOf(session: Session): Promise<Role> {
  if (!session.runtime.env.INTERCOM_TOKEN) return "coordinator";
  try {
    return (await recordOfBearer(session.runtime, session.ledger)) ? "worker" : "coordinator";
  } catch (error) {
    // It was launched as a worker, and its calls will say what is wrong.
    if (error instanceof IntercomError) return "worker";
    throw error;
  }
}
