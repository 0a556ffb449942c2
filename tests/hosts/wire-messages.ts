// Anthropic's Messages format, as Claude Code speaks it.
import type { Turn, Wire } from "../support/model.ts";

type Content = string | Block[];

interface Block {
  type: string;
  text?: string;
  id?: string;
  name?: string;
  input?: Record<string, unknown>;
  tool_use_id?: string;
  content?: Content;
}

interface Body {
  model: string;
  system?: Content;
  messages: { role: "user" | "assistant" | "system"; content: Content }[];
  tools?: { name: string }[];
}

const PREFIX = /^mcp__(herdr_)?intercom__/;

const blocksOf = (content: Content = []): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;
const textOf = (content?: Content) =>
  blocksOf(content)
    .flatMap((block) => block.text ?? [])
    .join("\n");
/** Scripts call Intercom's tools by the same names on every agent. */
const plainName = (name = "") => name.replace(PREFIX, "");

export const messages: Wire = {
  path: "/messages",

  parse(body) {
    const { model, system, messages: all, tools = [] } = body as Body;
    const uses = all.flatMap(({ content }) => blocksOf(content)).filter(({ type }) => type === "tool_use");
    const turns = all.flatMap(({ role, content }): Turn[] => {
      const blocks = blocksOf(content);
      if (role === "assistant") {
        const calls = blocks.filter((block) => uses.includes(block));
        return [
          {
            role,
            text: textOf(blocks),
            calls: calls.map((use) => ({ name: plainName(use.name), input: use.input ?? {} })),
          },
        ];
      }
      return blocks.map((block) =>
        block.type === "tool_result"
          ? {
              role: "tool",
              text: textOf(block.content),
              tool: plainName(uses.find(({ id }) => id === block.tool_use_id)?.name),
            }
          : { role: "user", text: block.text ?? "" },
      );
    });
    return { model, system: textOf(system), tools: tools.map(({ name }) => plainName(name)), turns };
  },

  events({ text, calls, promptTokens }, { model }, body) {
    const offered = (name: string) => (body as Body).tools?.find((tool) => plainName(tool.name) === name)?.name;
    const event = (type: string, rest = {}) => ({ event: type, data: { type, ...rest } });
    const blocks = [
      ...(text ? [{ start: { type: "text", text: "" }, delta: { type: "text_delta", text } }] : []),
      ...calls.map(({ id, name, input }) => ({
        start: {
          type: "tool_use",
          id,
          name: name.startsWith("intercom_") ? (offered(name) ?? `mcp__intercom__${name}`) : name,
          input: {},
        },
        delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
      })),
    ];
    const usage = { input_tokens: promptTokens, output_tokens: 1 };
    const message = { id: `msg_${crypto.randomUUID()}`, type: "message", role: "assistant", model, content: [], usage };
    return [
      event("message_start", { message }),
      ...blocks.flatMap(({ start, delta }, index) => [
        event("content_block_start", { index, content_block: start }),
        event("content_block_delta", { index, delta }),
        event("content_block_stop", { index }),
      ]),
      event("message_delta", { delta: { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" }, usage }),
      event("message_stop"),
    ];
  },
};
