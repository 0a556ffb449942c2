import type { Readable, Writable } from "node:stream";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { failureText, type IntercomError, toIntercomError } from "../base/errors.ts";
import { packageVersion } from "../base/package.ts";
import { hostOf } from "../hosts/registry.ts";
import type { Client } from "../team/client.ts";
import { findOwnRun } from "../team/own-run.ts";
import { instructionsFor, type Listing, listingOf } from "../tools/catalog.ts";
import { roleOf } from "../tools/role.ts";
import { Toolbox } from "../tools/toolbox.ts";
import { aboutWorker } from "../worker/briefing.ts";
import { McpAgentSession } from "./agent-session.ts";
import { ResultReceipts } from "./receipts.ts";
import type { ServedAgent } from "./served-agent.ts";
import { ReceiptTransport } from "./transport.ts";

/** Serves the caller's tools until the client hangs up or the signal aborts. */
export async function serveMcp(
  client: Client,
  agent: ServedAgent,
  { stdin, stdout, stderr }: { readonly stdin: Readable; readonly stdout: Writable; readonly stderr: Writable },
  signal: AbortSignal,
): Promise<void> {
  const toolbox = new Toolbox(client, await roleOf(client));
  const transport = new ReceiptTransport(stdin, stdout);
  const report = faultReporter(stderr);
  const session = new McpAgentSession(client, agent, toolbox.role, report);
  const receipts = new ResultReceipts(client, agent.agent, report);
  const instructions = await instructionsOf(client, agent, toolbox);
  const served = serveStdio(() => createServer(agent, instructions, toolbox, session, transport, receipts), {
    transport,
  });
  const admitted = session.admit().catch((error: unknown) => report(toIntercomError(error)));
  await transport.ended(signal);
  await served.close();
  await admitted;
  await session.stop();
  receipts.stop();
  await toolbox.finish({ cancelCloses: true });
}

function createServer(
  agent: ServedAgent,
  instructions: string,
  toolbox: Toolbox,
  session: McpAgentSession,
  transport: ReceiptTransport,
  receipts: ResultReceipts,
): Server {
  const server = new Server(
    { name: "intercom", version: packageVersion() },
    { capabilities: { tools: {} }, instructions },
  );
  server.setRequestHandler("tools/list", () => {
    session.afterListing();
    return { tools: listingsFor(agent, toolbox) };
  });
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq: { id, signal } }) => {
    try {
      await session.admit();
    } catch (error) {
      return { content: [{ type: "text", text: failureText(toIntercomError(error), toolbox.reader) }], isError: true };
    }
    const result = await toolbox.call(params.name, params.arguments, signal);
    transport.afterResponse(id, signal, await receipts.settlerOf(result));
    return { content: [{ type: "text", text: result.text + session.afterCall() }], isError: result.isError };
  });
  return server;
}

/** No hook tells a steered worker who it is. */
async function instructionsOf(client: Client, { name }: ServedAgent, { role }: Toolbox): Promise<string> {
  const isSteeredWorker = role === "worker" && name !== undefined && hostOf(name).control !== undefined;
  // If the run can't be found, every call says why.
  const run = isSteeredWorker ? await findOwnRun(client.runtime, client.ledger).catch(() => undefined) : undefined;
  return run ? `${aboutWorker(client.ledger, run.workerId)} ${instructionsFor(role)}` : instructionsFor(role);
}

function listingsFor({ name }: ServedAgent, { role, tools }: Toolbox): Listing[] {
  const own = name && role === "worker" ? hostOf(name).workerAnnotations : undefined;
  return tools.map(listingOf).map((listing) => ({ ...listing, annotations: { ...listing.annotations, ...own } }));
}

/** Agents keep a server's standard error as its log. Each kind of fault is told once. */
function faultReporter(stderr: Writable): (error: IntercomError) => void {
  const told = new Set<string>();
  return (error) => {
    if (!told.has(error.code)) stderr.write(`${failureText(error)}\n`);
    told.add(error.code);
  };
}
