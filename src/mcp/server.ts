import type { Readable, Writable } from "node:stream";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { packageVersion } from "../base/package.ts";
import type { Session } from "../team/session.ts";
import { instructionsFor, listingOf } from "../tools/catalog.ts";
import { roleOf } from "../tools/role.ts";
import { Toolbox } from "../tools/toolbox.ts";
import { ReceiptTransport } from "./transport.ts";

/** Serves the caller's tools until the client hangs up or the signal aborts. */
export async function serveMcp(
  session: Session,
  { stdin, stdout }: { readonly stdin: Readable; readonly stdout: Writable },
  signal: AbortSignal,
): Promise<void> {
  const toolbox = new Toolbox(session, await roleOf(session));
  const transport = new ReceiptTransport(stdin, stdout);
  const served = serveStdio(() => createServer(toolbox, transport), { transport });
  await transport.ended(signal);
  await served.close();
  await toolbox.finish({ cancelCloses: true });
}

function createServer(toolbox: Toolbox, transport: ReceiptTransport): Server {
  const server = new Server(
    { name: "intercom", version: packageVersion() },
    { capabilities: { tools: {} }, instructions: instructionsFor(toolbox.role) },
  );
  server.setRequestHandler("tools/list", () => ({ tools: toolbox.tools.map(listingOf) }));
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq: { id, signal } }) => {
    const { text, isError, settle } = await toolbox.call(params.name, params.arguments, signal);
    transport.afterResponse(id, signal, settle);
    return { content: [{ type: "text", text }], isError };
  });
  return server;
}
