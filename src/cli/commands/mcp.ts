import { Argument, type Command } from "commander";
import { AGENTS, type Agent } from "../../hosts/registry.ts";
import type { Cli } from "../cli.ts";

export function addMcpCommand(program: Command, cli: Cli): void {
  program
    .command("mcp")
    .description("serve Intercom's tools to an agent, over standard input and output")
    .addArgument(new Argument("[agent]", "the agent that starts it").choices(AGENTS))
    .action(async (name: Agent | undefined) => {
      const { serveMcp } = await import("../../mcp/server.ts");
      const { findServedAgent } = await import("../../mcp/served-agent.ts");
      const served = findServedAgent(cli.runtime, name);
      const { agent, isOneShot } = served;
      const conversation = (): string | undefined => cli.client.ledger.conversations.heldBy(agent)?.id;
      cli.options = { ...cli.options, agent: { process: agent, conversation, isOneShot } };
      await serveMcp(cli.client, served, cli.streams, cli.signal);
    });
}
