// A machine can't call its team's home. It bumps a document instead, and home pulls when core shows it that event.
import { hasCode } from "../base/errors.ts";
import type { Runtime } from "../base/runtime.ts";
import type { CoreConnection } from "../core-client/connection.ts";
import { connectCore } from "../core-client/connection.ts";
import { resolveEndpoint } from "../core-client/endpoint.ts";

/** A core that is this slow must not hold up a worker's command. Home also pulls on a timer. */
const DEADLINE_MS = 2000;

/** The counters that this process is bumping, and whether each must be bumped once more. */
const bumping = new Map<string, { isDue: boolean }>();

/** Call it after a commit. It never throws, and the process lives until it has ended. */
export async function bumpCounter(runtime: Runtime, coreId: string, name: string): Promise<void> {
  const under = bumping.get(name);
  if (under) return void Object.assign(under, { isDue: true });
  const state = { isDue: true };
  bumping.set(name, state);
  let core: CoreConnection | undefined;
  try {
    core = await connectCore(runtime, resolveEndpoint(runtime, undefined), { deadlineMs: DEADLINE_MS });
    while (state.isDue && core.core.id === coreId) {
      state.isDue = false;
      await bump(core, name);
    }
  } catch {
    // The ledger has the news, so a lost bump only delays it.
  } finally {
    bumping.delete(name);
    core?.close();
  }
}

async function bump(core: CoreConnection, name: string): Promise<void> {
  const { version } = await core.query("doc.get", { name });
  await core.mutate("doc.set", { name, value: version + 1, version }).catch((error: unknown) => {
    // The other writer's bump came after this read, and so it tells of this commit too.
    if (!hasCode(error, "conflict")) throw error;
  });
}
