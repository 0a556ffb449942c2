// OpenAI's Responses format, as Codex speaks it.
import type { Turn, Wire } from "../support/model.ts";

type Content = string | { text?: string }[];

interface Item {
  type: string;
  role?: string;
  content?: Content;
  name?: string;
  arguments?: string;
  call_id?: string;
  output?: Content;
}

interface Body {
  model: string;
  instructions?: string;
  input: Item[];
  tools?: { type: string; name?: string; tools?: { name: string }[] }[];
}

const NAMESPACES = { intercom_: "mcp__intercom", spawn_agent: "multi_agent_v1" };

const textOf = (content: Content = "") =>
  typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n");

export const responses: Wire = {
  path: "/responses",

  parse(body) {
    const { model, instructions = "", input, tools = [] } = body as Body;
    const turns = input.flatMap((item): Turn[] => {
      switch (item.type) {
        case "message":
          return [{ role: item.role === "assistant" ? "assistant" : "user", text: textOf(item.content) }];
        case "function_call":
          return [
            {
              role: "assistant",
              text: "",
              calls: [{ name: item.name ?? "", input: JSON.parse(item.arguments ?? "{}") }],
            },
          ];
        case "function_call_output":
          return [
            {
              role: "tool",
              text: textOf(item.output),
              tool: input.find(({ call_id }) => call_id === item.call_id)?.name,
            },
          ];
        default:
          return [];
      }
    });
    const names = tools.flatMap((tool) => tool.tools?.map(({ name }) => name) ?? tool.name ?? tool.type);
    return { model, system: instructions, tools: names, turns };
  },

  events({ text, calls, promptTokens }, _prompt, body) {
    const offeredIn = (name: string) =>
      (body as Body).tools?.find(({ tools }) => tools?.some((tool) => tool.name === name))?.name;
    const event = (type: string, rest: object) => ({ event: type, data: { type, ...rest } });
    const id = crypto.randomUUID();
    const items = [
      ...(text
        ? [{ type: "message", role: "assistant", id: `msg_${id}`, content: [{ type: "output_text", text }] }]
        : []),
      ...calls.map(({ id: call_id, name, input }) => ({
        type: "function_call",
        call_id,
        name,
        namespace: offeredIn(name) ?? Object.entries(NAMESPACES).find(([start]) => name.startsWith(start))?.[1],
        arguments: JSON.stringify(input),
      })),
    ];
    const usage = { input_tokens: promptTokens, output_tokens: 1, total_tokens: promptTokens + 1 };
    return [
      event("response.created", { response: { id } }),
      ...items.map((item) => event("response.output_item.done", { item })),
      event("response.completed", { response: { id, usage } }),
    ];
  },
};
