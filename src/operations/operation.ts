// To add an operation: give its input and result in api.ts, declare it in this folder, and list it in table.ts.
// That makes its library method, its command and, if it declares one, its tool.
// Every command loads every declaration, so a handler imports a heavy module only when it runs.
import type { Operations } from "../api.ts";
import type { CommandDeclaration } from "./command.ts";
import type { Action } from "./run.ts";
import type { ToolDeclaration } from "./tool.ts";

/** The declaration of the operation that has this name in api.ts. */
export type Operation<Name extends keyof Operations> = Declaration<
  Operations[Name]["input"],
  WithoutRoot<Operations[Name]["result"]>
> & { readonly name: Operations[Name]["command"] };

/** `Omit` alone would merge the members of a union. */
type WithoutRoot<Result> = Result extends unknown ? Omit<Result, "root"> : never;

export interface Declaration<Input, Result> extends Action<Input, Result> {
  /** Null if it is reached through another operation's command. */
  readonly command: CommandDeclaration<Input, Result> | null;
  readonly tool?: ToolDeclaration<Input>;
}
