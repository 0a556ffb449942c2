// Chat completions for Pi, OpenCode and Grok. A script uses the plain names of Intercom's tools, whatever the agent.
import type { ToolCall, Wire } from "../support/model.ts";
import { chatCompletions } from "../support/model-chat.ts";

/** OpenCode puts the server's name before a tool's. Grok has one tool through which all MCP tools are called. */
const plain = (name = "") => name.replace(/^(herdr_)?intercom__?(?=intercom_)/, "");
const isOurs = ({ name }: ToolCall) => name.startsWith("intercom_") && plain(name) === name;

/** Grok asks for a title, a dashboard's line and a summary with the turn's own tools. */
const GROK_ASIDE =
  /^<system-reminder>(Write an ultra-short dashboard line|Generate a session title)|produce your summary/;

export const chat: Wire = {
  path: chatCompletions.path,

  parse(body) {
    const prompt = chatCompletions.parse(body);
    const isAside = GROK_ASIDE.test(prompt.turns.at(-1)?.text ?? "") || prompt.tools.includes("session_title");
    const unwrap = ({ name, input }: ToolCall) =>
      name === "use_tool" ? { name: plain(input.tool_name), input: input.tool_input } : { name: plain(name), input };
    let called: ToolCall[] = [];
    const turns = prompt.turns.map((turn) => {
      const calls = turn.calls?.map(unwrap);
      if (calls) called = [...calls];
      return { ...turn, calls, tool: turn.tool && called.shift()?.name };
    });
    return { ...prompt, tools: isAside ? [] : prompt.tools.map(plain), turns };
  },

  events(reply, prompt, body) {
    const { tools, system } = chatCompletions.parse(body);
    const server = /MCP server (\w+), such as/.exec(system)?.[1] ?? "intercom";
    const calls = reply.calls.map((each) => {
      if (!isOurs(each)) return each;
      if (!tools.includes("use_tool"))
        return { ...each, name: tools.find((tool) => plain(tool) === each.name) ?? each.name };
      return { id: each.id, name: "use_tool", input: { tool_name: `${server}__${each.name}`, tool_input: each.input } };
    });
    return chatCompletions.events({ ...reply, calls }, prompt, body);
  },
};
