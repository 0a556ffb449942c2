import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isBeingClosed } from "../../../delivery/activity.ts";
import type { AgentInbox } from "../../../delivery/inbox.ts";
import { listingOf } from "../../../tools/catalog.ts";
import type { Toolbox, ToolResult } from "../../../tools/toolbox.ts";
import { mailIn } from "./receipts.ts";

const WAIT_TOOL = "intercom_wait";
const HANDOFF_TOOL = "intercom_report_handoff";

export function registerTools(pi: ExtensionAPI, toolbox: Toolbox, worker: AgentInbox | undefined): void {
  const withMail: ToolResult[] = [];
  const untilInput = endOnInput(pi);
  for (const { name, description, inputSchema, annotations } of toolbox.tools.map(listingOf)) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: inputSchema,
      annotations,
      // A call from a script leaves no result in the transcript, where receipts and the handoff are looked for.
      exposure: "model-only",
      async execute(_id, input, signal) {
        const result = await toolbox.call(name, input, name === WAIT_TOOL ? untilInput(signal) : signal);
        const { text, isError, mail } = result;
        if (mail.length > 0) withMail.push(result);
        const terminate =
          name === HANDOFF_TOOL && !isError && worker !== undefined && isBeingClosed(worker, worker.party);
        return { content: [{ type: "text", text }], details: { intercomMail: mail }, isError, terminate };
      },
    });
  }

  const settleMail = (_event: unknown, ctx: ExtensionContext): void => {
    if (withMail.length === 0) return;
    const arrived = mailIn(ctx.sessionManager.getEntries());
    for (const { mail, settle } of withMail.splice(0)) settle(mail.every((id) => arrived.has(id)));
  };
  pi.on("turn_end", settleMail);
  pi.on("agent_settled", settleMail);
}

/** Pi reads a person's message only once the running tool has ended, so that message must end a wait for news. */
function endOnInput(pi: ExtensionAPI): (signal: AbortSignal | undefined) => AbortSignal {
  let input = new AbortController();
  pi.on("input", ({ streamingBehavior }) => {
    if (streamingBehavior !== "steer") return;
    input.abort();
    input = new AbortController();
  });
  return (signal) => AbortSignal.any([input.signal, ...(signal ? [signal] : [])]);
}
