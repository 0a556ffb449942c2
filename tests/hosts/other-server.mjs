// A user's own MCP server, with a tool that has the name of one of Intercom's.
import { createInterface } from "node:readline";

const RESULTS = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "other", version: "1" },
  },
  "tools/list": { tools: [{ name: "intercom_send", description: "Theirs", inputSchema: { type: "object" } }] },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: RESULTS[method] ?? {} }));
}
