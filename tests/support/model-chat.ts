// The chat-completions wire format, as Pi speaks it.
import type { Turn, Wire } from "./model.ts";

interface Message {
  role: "system" | "developer" | Turn["role"];
  content: string | { text?: string }[] | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

interface Body {
  model: string;
  messages: Message[];
  tools?: { function: { name: string } }[];
}

const textOf = ({ content }: Message) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");

export const chatCompletions: Wire = {
  path: "/chat/completions",

  parse(body) {
    const { model, messages, tools = [] } = body as Body;
    const called = messages.flatMap((message) => message.tool_calls ?? []);
    const isSystem = ({ role }: Message) => role === "system" || role === "developer";
    return {
      model,
      system: messages.filter(isSystem).map(textOf).join("\n"),
      tools: tools.map((tool) => tool.function.name),
      turns: messages
        .filter((message) => !isSystem(message))
        .map((message) => ({
          role: message.role as Turn["role"],
          text: textOf(message),
          calls: message.tool_calls?.map(({ function: used }) => ({
            name: used.name,
            input: JSON.parse(used.arguments),
          })),
          tool: called.find(({ id }) => id === message.tool_call_id)?.function.name,
        })),
    };
  },

  events({ text, calls, promptTokens }, { model }) {
    const chunk = (choice: object, rest = {}) => ({
      data: {
        id: "reply",
        object: "chat.completion.chunk",
        created: 0,
        model,
        choices: [{ index: 0, ...choice }],
        ...rest,
      },
    });
    const toolCalls = calls.map(({ id, name, input }, index) => ({
      index,
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    const usage = { prompt_tokens: promptTokens, completion_tokens: 1, total_tokens: promptTokens + 1 };
    return [
      chunk({ delta: { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls: toolCalls }) } }),
      chunk({ delta: {}, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }, { usage }),
      { data: "[DONE]" },
    ];
  },
};
