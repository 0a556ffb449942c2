import { type NextStep, person, type Reader, type TeamOptions } from "../base/next-step.ts";
import type { Tool } from "./tool.ts";

const NOT_A_TOOL = "for the user or a shell";

/** Words a step as a call of one of the model's tools. If none of them can take it, the model is told the command. */
export function modelReader(tools: readonly Tool[], team: TeamOptions): Reader {
  const shell = person(team);
  return {
    isPerson: false,
    step: (step) => {
      const call = asToolCall(tools, step);
      if (call === undefined) return `${shell.step(step)} (a command ${NOT_A_TOOL})`;
      return call.fields.length > 0 ? `${call.tool} ${objectOf(call)}` : call.tool;
    },
    flags: (step) => {
      const call = asToolCall(tools, step);
      if (call === undefined) {
        const command = shell.step({ operation: step.operation, input: {} });
        return `${shell.flags(step)} (only in ${command}, a command ${NOT_A_TOOL})`;
      }
      return step.needs ? call.fields.map(([name]) => `\`${name}\``).join(" ") : objectOf(call);
    },
  };
}

interface Call {
  readonly tool: string;
  readonly fields: readonly [name: string, value: unknown][];
}

/** Stands for a value that the model must fill in. */
const NEEDED = Symbol("needed");

function asToolCall(tools: readonly Tool[], { operation, input, needs = [] }: NextStep): Call | undefined {
  const tool = tools.find(({ steps }) => steps[operation]);
  const translated = tool?.steps[operation]?.({ ...input, ...Object.fromEntries(needs.map((name) => [name, NEEDED])) });
  if (!tool || !translated) return undefined;
  const fields = Object.entries(translated).filter(([, value]) => value !== undefined);
  return fields.every(([name]) => name in tool.fields) ? { tool: tool.name, fields } : undefined;
}

function objectOf({ fields }: Call): string {
  const members = fields.map(([name, value]) => `"${name}":${value === NEEDED ? `<${name}>` : JSON.stringify(value)}`);
  return `{${members.join(",")}}`;
}
