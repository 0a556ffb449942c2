import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { IntercomError } from "../../../base/errors.ts";
import { packagePath } from "../../../base/package.ts";
import type { Runtime } from "../../../base/runtime.ts";
import { printable } from "../../../base/text.ts";
import { oldExtensionWarning } from "../../../compat/extension.ts";
import { markRunEnded } from "../../../delivery/activity.ts";
import { bindWorker } from "../../../delivery/binding.ts";
import type { AgentInbox } from "../../../delivery/inbox.ts";
import { MailWatcher } from "../../../delivery/watcher.ts";
import { identifySelf } from "../../../process/identity.ts";
import { Client } from "../../../team/client.ts";
import { nameOfParty } from "../../../team/names.ts";
import { instructionsFor } from "../../../tools/catalog.ts";
import { Toolbox } from "../../../tools/toolbox.ts";
import { aboutWork } from "../../../worker/briefing.ts";
import { keepDraft } from "./draft.ts";
import { PiMail } from "./mail.ts";
import { remindOfTeam } from "./reminder.ts";
import { onRunEnd } from "./run-end.ts";
import { registerTools } from "./tools.ts";
import { trackWorker } from "./worker.ts";

/** Pi's start waits this long for the team to be found, so that the first prompt knows of it. */
const START_WAIT_MS = 2000;

export interface Start {
  readonly runtime: Runtime;
  readonly inHerdr: boolean;
  /** Only the extensions were loaded again, and the conversation goes on. */
  readonly reloaded: boolean;
}

/** Joins this Pi to its team, until its conversation or its extensions are replaced. */
export async function startAdapter(pi: ExtensionAPI, ctx: ExtensionContext, start: Start): Promise<void> {
  const { runtime } = start;
  const conversation = ctx.sessionManager.getSessionId();
  const process = identifySelf(runtime);
  const client = new Client(runtime, { agent: { process, conversation: () => conversation, isOneShot: !ctx.hasUI } });
  let serving = false;
  try {
    client.ledger.conversations.hold(runtime, conversation, process);
    if (!start.inHerdr) return;
    const transcript = ctx.sessionManager.getSessionFile() ?? null;
    const worker = await bindWorker(client, { agent: "pi", process, conversation, transcript });
    if (worker === "nested") return;
    const warning = oldExtensionWarning(pi, worker !== undefined);
    if (warning) ctx.ui.notify(warning, "warning");
    serving = warning === undefined || worker !== undefined;
    if (serving) await serve(pi, ctx, client, worker, start);
  } finally {
    if (!serving) await client.close();
  }
}

async function serve(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  client: Client,
  worker: AgentInbox | undefined,
  { runtime, reloaded }: Start,
): Promise<void> {
  const toolbox = new Toolbox(client, worker ? "worker" : "coordinator");
  const watcher: MailWatcher = new MailWatcher(client, identifySelf(runtime), {
    onLook: () => mail.wakeIfIdle(),
    onFault: warner(ctx),
  });
  const mail = new PiMail(pi, ctx, watcher);

  // Pi calls handlers in this order: a run is admitted, and a turn's results settled, before more mail is taken.
  if (worker) {
    trackWorker(pi, worker);
    keepDraft(pi, ctx, worker);
  } else {
    remindOfTeam(pi, watcher, !reloaded);
    pi.on("resources_discover", () => ({ skillPaths: [packagePath("skills")] }));
  }
  registerTools(pi, toolbox, worker);
  mail.listen();
  // This comes last, as it needs to know which of the run's mail has arrived.
  if (worker) onRunEnd(pi, (end) => markRunEnded(worker, worker.party, end.lastWords, end.outcome));
  pi.on("before_agent_start", ({ systemPromptOptions: { sections } }) => {
    sections.intercom = instructionsFor(toolbox.role) + (worker ? aboutWorker(worker) : "");
  });
  pi.on("session_shutdown", async ({ reason }) => {
    await watcher.stop();
    const closed = toolbox.finish({ cancelCloses: reason === "quit" }).then(() => client.close());
    // After /reload or /new a close goes on, and the next adapter delivers its outcome.
    if (reason === "quit") await closed;
    else closed.catch(() => undefined);
  });
  // A one-shot `pi --print` in the coordinator's terminal must not take the team's mail.
  if (worker || ctx.hasUI) await Promise.race([watcher.start(), sleep(START_WAIT_MS, null, { ref: false })]);
}

function aboutWorker({ ledger, party }: AgentInbox): string {
  return ` Your name is ${JSON.stringify(nameOfParty(ledger, party))}.${aboutWork(ledger, party)}`;
}

/** Tells each fault once. A core that is out of reach concerns nobody until a tool is called, which says so. */
function warner(ctx: ExtensionContext): (error: IntercomError) => void {
  const told = new Set<string>(["core_unreachable", "core_timeout"]);
  return ({ code, message, hint }) => {
    if (!told.has(code)) ctx.ui.notify(printable(`Intercom can't deliver mail. ${message} ${hint}`), "warning");
    told.add(code);
  };
}
