import { Argument, type Command } from "commander";
import { AGENT_HOSTS, AGENTS, type Agent } from "../../hosts/registry.ts";
import { identifySelf } from "../../process/identity.ts";
import { ancestry } from "../../process/tree.ts";
import type { Cli } from "../cli.ts";

export function addMcpCommand(program: Command, cli: Cli): void {
  program
    .command("mcp")
    .description("serve Intercom's tools to an agent, over standard input and output")
    .addArgument(new Argument("[agent]", "the agent that starts it").choices(AGENTS))
    .action(async (name: Agent | undefined) => {
      const { serveMcp } = await import("../../mcp/server.ts");
      const { runtime } = cli;
      // The agent is the server's parent process. Windows doesn't give the parent, so there it is the server itself.
      const [, agent = identifySelf(runtime)] = runtime.platform === "win32" ? [] : ancestry(runtime, runtime.pid);
      const conversation = (): string | undefined => cli.client.ledger.conversations.heldBy(agent)?.id;
      const isOneShot = AGENT_HOSTS.some((host) => host.isOneShot?.(runtime));
      cli.options = { ...cli.options, agent: { process: agent, conversation, isOneShot } };
      await serveMcp(cli.client, { process: agent, name }, cli.streams, cli.signal);
    });
}
