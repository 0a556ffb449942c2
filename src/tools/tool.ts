import type { NextStep } from "../base/next-step.ts";
import type { Fields } from "../operations/fields.ts";
import type { AnyOperation } from "../operations/table.ts";
import { described, type PlainTool, type Role, type ToolCall } from "../operations/tool.ts";

type Input = Record<string, unknown>;

/** An operation as a model sees it. Its input is narrower than the command's: never a program or raw arguments. */
export interface Tool {
  readonly name: string;
  readonly description: string;
  readonly roles: readonly Role[];
  readonly readOnly: boolean;
  readonly destructive: boolean;
  readonly pages: boolean;
  readonly fields: Fields<Input>;
  run(call: ToolCall, input: Input): Promise<string>;
  /** By command name, the steps of a hint that this tool can take, and its input for each. */
  readonly steps: Readonly<Record<string, ((input: NextStep["input"]) => Input) | undefined>>;
}

const ROLES_BY_ACCESS: Readonly<Record<AnyOperation["access"], readonly Role[]>> = {
  anyone: ["coordinator", "worker"],
  lead: ["coordinator"],
  worker: ["worker"],
};

/** The tool that an operation declares, with its schemas built and its defaults filled in. */
export function toolOf(operation: AnyOperation): Tool | undefined {
  if (operation.tool === undefined) return undefined;
  const tool = "custom" in operation.tool ? operation.tool.custom : operation.tool;
  const isCustom = "ownFields" in tool;
  return {
    name: tool.name,
    description: tool.description,
    roles: tool.roles ?? ROLES_BY_ACCESS[operation.access],
    readOnly: operation.effect === "reads",
    destructive: tool.destructive ?? false,
    pages: tool.pages ?? false,
    fields: isCustom ? tool.ownFields() : chosenFields(operation, tool),
    run: tool.run ?? ((call, input) => call.runAndRender(operation, input)),
    steps: { [operation.name]: (input: Input) => input, ...(isCustom && (tool.steps as Tool["steps"])) },
  };
}

function chosenFields({ input }: AnyOperation, { fields }: PlainTool<Input>): Fields<Input> {
  const entries = Object.entries(fields).map(([name, choice]) => {
    const schema = typeof choice === "function" ? choice() : input[name];
    return [name, schema && typeof choice === "string" ? described(schema, choice) : schema];
  });
  return Object.fromEntries(entries);
}
