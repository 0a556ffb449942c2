import * as z from "zod/mini";
import type { Mail } from "../mail/view.ts";
import type { Operation, Rooted } from "../operations/operation.ts";
import type { Closings } from "./closings.ts";

export type Role = "coordinator" | "worker";

/** What one call of a tool works with. */
export interface Call {
  readonly closings: Closings;
  run<Input, Result>(operation: Operation<Input, Result>, input: NoInfer<Input>): Promise<Rooted<Result>>;
  /** Frames mail that this call has taken, and notes it as part of the result. */
  show(messages: readonly Mail[]): string;
}

/** An operation as a model sees it. Its input is narrower than the command's: never a program or raw arguments. */
export interface Tool<Input = unknown> {
  readonly name: string;
  readonly description: string;
  readonly roles: readonly Role[];
  readonly effect: "reads" | "adds" | "ends";
  /** It cuts its own text, and says how to read on. Any other tool's is cut for it. */
  readonly pages?: true;
  readonly input: z.ZodMiniType<Input>;
  run(call: Call, input: Input): Promise<string>;
}

export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  return tool;
}

/** Runs an operation and gives its usual text. */
export async function runAndRender<Input, Result>(
  call: Call,
  operation: Operation<Input, Result>,
  input: NoInfer<Input>,
): Promise<string> {
  return operation.render(await call.run(operation, input));
}

export function described<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  return schema.check(z.describe(description));
}

export const offset = described(z.optional(z.int().check(z.minimum(0))), "Where to continue a text that was cut");
