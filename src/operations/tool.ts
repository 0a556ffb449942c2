import * as z from "zod/mini";
import type { CloseWorkersInput, MergeInput } from "../api.ts";
import { LIMITS } from "../base/limits.ts";
import type { CommandName, Reader, StepInputs } from "../base/next-step.ts";
import type { Mail } from "../mail/view.ts";
import type { Rooted } from "../team/root.ts";
import type { Fields } from "./fields.ts";
import type { Action } from "./run.ts";

export type Role = "coordinator" | "worker";

/** How a model uses an operation. Schemas are given by functions, so that a command never builds them. */
export type ToolDeclaration<Input> = PlainTool<Input> | { readonly custom: CustomTool<Record<string, unknown>> };

interface ToolBasics {
  readonly name: string;
  readonly description: string;
  /** By default, every role that the operation's `access` allows. */
  readonly roles?: readonly Role[];
  /** It ends a process. */
  readonly destructive?: true;
  /** It cuts a long text itself, and says how to read on. Any other tool's text is cut for it. */
  readonly pages?: true;
}

/** A tool that takes some of its operation's fields. It can't take `argv`: a model never chooses a program. */
export interface PlainTool<Input> extends ToolBasics {
  /** For each field that it takes: a description, `true` for none, or a narrower schema. */
  readonly fields: { readonly [Key in keyof Omit<Input, "argv">]: string | true | (() => z.ZodMiniType<Input[Key]>) };
  /** By default, it runs the operation and returns the result's text. */
  run?(call: ToolCall, input: Input): Promise<string>;
}

/** A tool with fields of its own, which it translates for one or more operations. */
export interface CustomTool<Input> extends ToolBasics {
  ownFields(): Fields<Input>;
  run(call: ToolCall, input: Input): Promise<string>;
  /** The tool's input for each step of a hint that it can take. By default, its operation's input is kept as it is. */
  readonly steps?: { readonly [Name in CommandName]?: (input: Partial<StepInputs[Name]>) => Partial<Input> };
}

export function customTool<Input extends Record<string, unknown> & { argv?: never }>(
  tool: CustomTool<Input>,
): { readonly custom: CustomTool<Record<string, unknown>> } {
  return { custom: tool as CustomTool<Record<string, unknown>> };
}

/** What one call of a tool can do. */
export interface ToolCall {
  readonly reader: Reader;
  run<Input, Result>(action: Action<Input, Result>, input: NoInfer<Input>): Promise<Rooted<Result>>;
  runAndRender<Input, Result>(action: Action<Input, Result>, input: NoInfer<Input>): Promise<string>;
  /** Frames mail that this call has taken, and records that the result holds it. */
  show(messages: readonly Mail[]): string;
  /** Frames a part of a message that the model has asked to read. */
  showPage(message: Mail, offset: number): string;
  /** Resolves once the calls that the model made together with this one have had their effect, or are taking long. */
  afterOtherCalls(): Promise<void>;
  /** The closes that go on after the call that began them. */
  readonly closings: {
    /** Says which closes have begun. */
    begin(request: CloseWorkersInput): Promise<string>;
    /** Resolves once the outcome of every finished close has been posted as mail. */
    posted(): Promise<void>;
  };
  /** The merges that may go on after the call that began them. */
  readonly merges: {
    /** Gives the outcome, or says that it will come as mail. */
    run(request: MergeInput): Promise<string>;
    anyUnderWay(): boolean;
  };
}

export function described<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  return schema.check(z.describe(description));
}

export function offsetField(): z.ZodMiniType<number | undefined> {
  return described(z.optional(z.int().check(z.minimum(0))), "Where to continue a cut text");
}

export const TOOL_WAIT_SECONDS = 600;

/** A tool may not wait for longer than an agent waits for its result. */
export function waitField(): z.ZodMiniType<number | undefined> {
  return described(
    z.optional(z.number().check(z.minimum(0), z.maximum(LIMITS.toolWaitSeconds))),
    `Seconds: ${TOOL_WAIT_SECONDS} by default, ${LIMITS.toolWaitSeconds} at most`,
  );
}
