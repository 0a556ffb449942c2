import { setImmediate } from "node:timers/promises";
import { failureText, IntercomError, toIntercomError } from "../base/errors.ts";
import type { Reader } from "../base/next-step.ts";
import { shorten } from "../base/text.ts";
import { pollUntil } from "../base/wait.ts";
import { showBatch, showPage } from "../delivery/show.ts";
import { parseInput } from "../operations/fields.ts";
import { runOperation } from "../operations/run.ts";
import type { Role, ToolCall } from "../operations/tool.ts";
import type { Client } from "../team/client.ts";
import { toolsOf } from "./catalog.ts";
import { Closings } from "./closings.ts";
import { Merges } from "./merges.ts";
import { bounded } from "./output.ts";
import { modelReader } from "./reader.ts";
import type { Tool } from "./tool.ts";

/** A start can take minutes, and an agent may have moved it to the background. */
const OTHER_CALLS_MS = 10_000;

export interface ToolResult {
  readonly text: string;
  readonly isError: boolean;
  /** The ids of the mail in the text. It stays claimed by this process until it is confirmed or released. */
  readonly mail: readonly string[];
  /** Confirms that mail, or releases it if the text never reached the model. */
  settle(written: boolean): void;
}

/** One agent's tools, for any front end. */
export class Toolbox {
  readonly role: Role;
  readonly tools: readonly Tool[];
  /** Words a hint for this agent's model. */
  readonly reader: Reader;
  readonly #client: Client;
  readonly #closings: Closings;
  readonly #merges: Merges;
  readonly #calls = new Set<Promise<ToolResult>>();
  readonly #finishing = new AbortController();
  /** How many operations that act are under way. */
  #acting = 0;

  constructor(client: Client, role: Role) {
    this.role = role;
    this.tools = toolsOf(role);
    this.reader = modelReader(this.tools, client.options);
    this.#client = client;
    this.#closings = new Closings(client, this.reader);
    this.#merges = new Merges(client, this.reader);
  }

  /** Never rejects: a failure is a result, for the model to read. */
  call(name: string, input: unknown, signal?: AbortSignal): Promise<ToolResult> {
    const ended = AbortSignal.any([this.#finishing.signal, ...(signal ? [signal] : [])]);
    const call = this.#call(name, input, ended).finally(() => this.#calls.delete(call));
    this.#calls.add(call);
    return call;
  }

  /**
   * Cancels the calls that wait and, with `cancelCloses`, the closes and merges too. Resolves once none of them is
   * running, after which the client may be closed.
   */
  async finish({ cancelCloses }: { readonly cancelCloses: boolean }): Promise<void> {
    this.#finishing.abort();
    if (cancelCloses) {
      this.#closings.cancel();
      this.#merges.cancel();
    }
    await Promise.all(this.#calls);
    await Promise.all([this.#closings.finished(), this.#merges.finished()]);
  }

  async #call(name: string, input: unknown, signal: AbortSignal): Promise<ToolResult> {
    const mail: string[] = [];
    const deferred: ((written: boolean) => void)[] = [];
    const settle = (written: boolean): void => {
      for (const settleOne of deferred.splice(0)) settleOne(written);
    };
    const call: ToolCall = {
      reader: this.reader,
      closings: this.#closings,
      merges: { run: (request) => this.#merges.run(request, signal), anyUnderWay: () => this.#merges.anyUnderWay },
      run: (operation, given) => {
        const acts = operation.effect === "acts";
        if (acts) this.#acting++;
        return runOperation(this.#client, operation, given, {
          // Interrupting an operation that acts could leave its outcome unknown, so only its long steps are ended.
          signal: acts ? undefined : signal,
          longStepSignal: signal,
          defer: (settleOne) => deferred.push(settleOne),
        }).finally(() => {
          if (acts) this.#acting--;
        });
      },
      afterOtherCalls: async () => {
        await setImmediate();
        await pollUntil(() => this.#acting === 0 || undefined, OTHER_CALLS_MS, signal);
      },
      runAndRender: async (operation, given) => operation.render(await call.run(operation, given), this.reader),
      show: (messages) => {
        mail.push(...messages.map(({ id }) => id));
        return showBatch(this.#client.ledger, messages);
      },
      showPage: (message, offset) => showPage(this.#client.ledger, message, offset),
    };
    try {
      const tool = this.#require(name);
      const text = await tool.run(call, parseInput(name, tool.fields, input));
      return { text: tool.pages ? text : bounded(text), isError: false, mail, settle };
    } catch (error) {
      settle(false);
      return { text: bounded(failureText(toIntercomError(error), this.reader)), isError: true, mail: [], settle };
    }
  }

  #require(name: string): Tool {
    const tool = this.tools.find((candidate) => candidate.name === name);
    if (tool) return tool;
    throw new IntercomError("usage", `A ${this.role} has no tool named "${shorten(name, 64)}".`, {
      hint: `Its tools are: ${this.tools.map((own) => own.name).join(", ")}.`,
    });
  }
}
