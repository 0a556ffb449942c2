import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { listingOf } from "../tools/catalog.ts";
import { reportHandoff, send, wait } from "../tools/mail.ts";
import type { Toolbox, ToolResult } from "../tools/toolbox.ts";
import { mailIn } from "./transcript.ts";
import { isBeingClosed, type Worker } from "./worker.ts";

/** Where another extension's tools of the same names come from. Asked before any of Intercom's is registered. */
export function findRival(pi: ExtensionAPI): string | undefined {
  return pi.getAllTools().find(({ name }) => name === send.name)?.sourceInfo.path;
}

export function registerTools(pi: ExtensionAPI, toolbox: Toolbox, worker: Worker | undefined): void {
  const withMail: ToolResult[] = [];
  const unlessSpokenTo = endOnInput(pi);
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
        const result = await toolbox.call(name, input, name === wait.name ? unlessSpokenTo(signal) : signal);
        const { text, isError, mail } = result;
        if (mail.length > 0) withMail.push(result);
        const terminate = name === reportHandoff.name && !isError && worker !== undefined && isBeingClosed(worker);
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

/** Pi reads a person's message only after the running tool, and nobody should have to sit out a wait for news. */
function endOnInput(pi: ExtensionAPI): (signal: AbortSignal | undefined) => AbortSignal {
  let spoken = new AbortController();
  pi.on("input", ({ streamingBehavior }) => {
    if (streamingBehavior !== "steer") return;
    spoken.abort();
    spoken = new AbortController();
  });
  return (signal) => AbortSignal.any([spoken.signal, ...(signal ? [signal] : [])]);
}
