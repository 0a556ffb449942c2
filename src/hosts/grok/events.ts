import { existsSync } from "node:fs";
import { field, fieldAt, listOf, textAt } from "../../base/loose.ts";
import { mentions } from "../common/contents.ts";
import type { Entry } from "../common/lines.ts";
import { lastEntries } from "../common/transcript.ts";
import type { ControlEvent } from "../control.ts";
import type { ConversationRef, TurnEnd } from "../conversation.ts";
import { kindOf, MODEL_OUTPUT } from "./conversation.ts";
import { isTypedPrompt } from "./hooks.ts";

/** Chosen by id, never by kind: the option that approves everything from now on has the kind `allow_once` too. */
export const OPTIONS = { allow: "allow-once", deny: "reject-once" } as const;
/** A queued prompt, or the end of a subagent, usually starts another turn. If none has begun by now, none will. */
const NEXT_TURN_MS = 2000;

/** Turns what Grok's leader tells a client into the events of one conversation. */
export class GrokEvents {
  readonly #conversation: ConversationRef;
  readonly #toolPrefix: string;
  readonly #tell: (event: ControlEvent) => unknown;
  /** The id of the prompt whose turn runs. */
  #turn: string | undefined;
  #endedTurn = "";
  #isRunning = false;
  #hasBegun = false;
  #lastWords = "";
  #lastEnd: TurnEnd = { outcome: "completed", lastWords: "" };
  #hasQueued = false;
  readonly #subagents = new Set<string>();
  /** The id of the request that each open permission dialog answers. */
  readonly #requests = new Map<string, unknown>();

  constructor(conversation: ConversationRef, serverName: string, tell: (event: ControlEvent) => unknown) {
    this.#conversation = conversation;
    this.#toolPrefix = `${serverName}__`;
    this.#tell = tell;
  }

  get isInTurn(): boolean {
    return this.#turn !== undefined;
  }

  /** Whether the conversation has had a turn, now or in an earlier run of Grok. */
  get hasBegun(): boolean {
    const { transcript } = this.#conversation;
    this.#hasBegun ||= existsSync(transcript) && mentions(transcript, '"user_message_chunk"');
    return this.#hasBegun;
  }

  requestOf(dialog: string): unknown {
    return this.#requests.get(dialog);
  }

  /** After a gap in the connection, the transcript shows whether the turn has ended meanwhile. */
  catchUp(): void {
    const entries = lastEntries(this.#conversation.transcript, () => true);
    for (const entry of entries) if (kindOf(entry) === "turn_completed") this.take(entry);
  }

  /** For a new connection that replaces one which was lost during a turn. It tells that turn from its start. */
  replayLastTurn(): void {
    const isPrompt = (entry: Entry): boolean => kindOf(entry) === "user_message_chunk";
    const entries = lastEntries(this.#conversation.transcript, (read) => read.some(isPrompt));
    for (const entry of entries.slice(entries.findLastIndex(isPrompt) + 1)) this.take(entry);
  }

  take({ id, method, params }: Entry): void {
    const session = textAt(params, "sessionId");
    const isOwn = session === this.#conversation.id;
    if (!isOwn && !this.#subagents.has(session)) return;
    const update = field(params, "update");
    if (method === "session/request_permission")
      this.#onPermission(id, field(params, "toolCall"), listOf(field(params, "options")));
    else this.#onShared(update);
    if (!isOwn) return;
    if (method === "_x.ai/queue/changed") this.#onQueue(params);
    else if (method === "_x.ai/session/interjection") this.#onInterjection(textAt(params, "text"));
    // A prompt that is taken back ends with this alone, and a turn that Grok began itself ends without it.
    else if (method === "_x.ai/session/prompt_complete") {
      this.#onTurnEnd(textAt(params, "promptId"), textAt(params, "stopReason"), textAt(params, "agentResult"));
    } else this.#onUpdate(update, textAt(params, "_meta", "promptId"));
  }

  #onQueue(queue: unknown): void {
    const id = textAt(queue, "runningPromptId");
    this.#hasQueued = listOf(field(queue, "entries")).length > 0;
    if (id === "" || id === this.#turn) return;
    if (isTypedPrompt(id)) {
      this.#tell({ kind: "conversation", conversation: this.#conversation });
      this.#tell({ kind: "prompt", typed: textAt(queue, "runningText"), key: id });
    }
    this.#beginTurn(id);
  }

  /** A person can speak into a running turn, as mail does, and that runs no hook. */
  #onInterjection(typed: string): void {
    if (!typed.startsWith("<intercom-")) this.#tell({ kind: "prompt", typed, key: this.#turn ?? "" });
  }

  #onUpdate(update: unknown, turn: string): void {
    const kind = textAt(update, "sessionUpdate");
    // The turn may have begun while this client was away.
    if (MODEL_OUTPUT.has(kind) && !this.isInTurn && turn !== "" && turn !== this.#endedTurn) this.#beginTurn(turn);
    switch (kind) {
      case "agent_message_chunk":
        this.#lastWords += textAt(update, "content", "text");
        return;
      case "tool_call":
        this.#lastWords = "";
        this.#tell({ kind: "activity", text: describeCall(update) });
        return;
      case "turn_completed":
        this.#onTurnEnd(textAt(update, "prompt_id"), textAt(update, "stop_reason"), textAt(update, "agent_result"));
    }
  }

  /** These count for a subagent as they do for the conversation itself. */
  #onShared(update: unknown): void {
    const id = textAt(update, "tool_call_id");
    switch (field(update, "sessionUpdate")) {
      case "pending_interaction": {
        const text = textAt(update, "kind").replaceAll("_", " ");
        // A permission may yet be decided by a rule. If a person is needed, a request follows.
        if (text !== "permission") this.#tell({ kind: "dialog", dialog: { id, text } });
        return;
      }
      case "interaction_resolved":
        this.#requests.delete(id);
        this.#tell({ kind: "dialog_closed", id });
        return;
      case "subagent_spawned":
        this.#subagents.add(textAt(update, "child_session_id"));
        return;
      case "subagent_finished":
        this.#subagents.delete(textAt(update, "child_session_id"));
        this.#endUnlessTurnFollows();
    }
  }

  #onPermission(request: unknown, call: unknown, options: readonly unknown[]): void {
    const [id, input] = [textAt(call, "toolCallId"), field(call, "rawInput")];
    const used = field(input, "variant") === "UseTool" ? textAt(input, "tool_name") : "";
    const tool = used || textAt(call, "_meta", "x.ai/tool", "name") || textAt(call, "title");
    const ownTool = used.startsWith(this.#toolPrefix) ? used.slice(this.#toolPrefix.length) : undefined;
    this.#requests.set(id, request);
    const text = `approve ${describeCall(call)}`;
    const canAnswer = Object.values(OPTIONS).every((ours) =>
      options.some((option) => field(option, "optionId") === ours),
    );
    this.#tell({ kind: "dialog", dialog: { id, text, ...(canAnswer && { permission: { tool, input }, ownTool }) } });
  }

  #beginTurn(id: string): void {
    this.#turn = id;
    this.#lastWords = "";
    this.#isRunning = true;
    this.#tell({ kind: "run" });
  }

  #onTurnEnd(id: string, reason: string, result: string): void {
    if (this.#turn !== id) return;
    this.#endedTurn = id;
    this.#turn = undefined;
    const outcome = reason === "cancelled" ? "interrupted" : reason === "error" ? "failed" : "completed";
    this.#lastEnd = { outcome, lastWords: (outcome === "failed" && result) || this.#lastWords };
    if (this.#hasQueued) this.#endUnlessTurnFollows();
    else this.#endIfAtRest();
  }

  #endUnlessTurnFollows(): void {
    setTimeout(() => this.#endIfAtRest(), NEXT_TURN_MS).unref();
  }

  #endIfAtRest(): void {
    if (!this.#isRunning || this.isInTurn || this.#subagents.size > 0) return;
    this.#isRunning = false;
    this.#requests.clear();
    this.#tell({ kind: "end", end: this.#lastEnd });
  }
}

function describeCall(call: unknown): string {
  const input = field(call, "rawInput");
  const name = textAt(input, "tool_name") || textAt(call, "_meta", "x.ai/tool", "name") || textAt(call, "title");
  const subject = ["command", "file_path", "path", "url"].map((key) => fieldAt(input, key)).find(Boolean);
  return typeof subject === "string" ? `${name}: ${subject}` : name;
}
