import type { Command } from "commander";
import { identifySelf } from "../../process/identity.ts";
import { ancestry } from "../../process/tree.ts";
import type { Cli } from "../cli.ts";

export function addMcpCommand(program: Command, cli: Cli): void {
  program
    .command("mcp")
    .description("serve Intercom's tools to an agent, over standard input and output")
    .action(async () => {
      const { serveMcp } = await import("../../mcp/server.ts");
      const { runtime } = cli;
      // The agent is whoever started the server.
      const [, parent = identifySelf(runtime)] = ancestry(runtime, runtime.pid);
      cli.options = { ...cli.options, agent: { process: parent, conversation: () => undefined } };
      await serveMcp(cli.session, cli.streams, cli.signal);
    });
}
