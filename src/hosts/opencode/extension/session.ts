import { countOf, field, listOf, textAt } from "../../../base/loose.ts";
import type { Dialog } from "../../control.ts";
import type { TurnEnd } from "../../conversation.ts";
import type { Command, StartArguments } from "../protocol.ts";
import type { OpencodeClient, Part, PluginInput, Session, UserMessage } from "./api.ts";
import type { ServerLine } from "./server-line.ts";

const REFUSED = "Intercom is closing this worker. Your prompt is saved as its mail.";
const READ_ON = "You have Intercom mail, just above.";
const NOTHING_SAID: TurnEnd = { outcome: "completed", lastWords: "" };

/**
 * Follows the conversation that a person last prompted, and carries out the server's commands in it. OpenCode tells a
 * plugin nothing of `/new`, or of a switch to another conversation, until that prompt.
 */
export class OpenSession {
  readonly #client: OpencodeClient;
  readonly #directory: string;
  readonly #line: ServerLine;
  readonly #serverName: () => string;
  #database = "";
  #id: string | undefined;
  /** Mail runs with the agent and the model of the last prompt. Without them, it would leave plan mode. */
  #choice: { agent?: string | undefined; model?: object | undefined; variant?: string | undefined } = {};
  /** The conversations that are busy. One that a person has left runs on, and the agent is at work until it ends. */
  readonly #running = new Set<string>();
  #end = NOTHING_SAID;
  /** The newest mail that is stored, and that no call of the model has taken in. */
  #unread: string | undefined;
  readonly #dialogs = new Map<string, { readonly session: string; readonly dialog: Dialog }>();

  constructor({ client, directory }: PluginInput, line: ServerLine, serverName: () => string) {
    this.#client = client;
    this.#directory = directory;
    this.#line = line;
    this.#serverName = serverName;
  }

  async obey(command: Exclude<Command, { type: "verdict" }>): Promise<void> {
    if (command.type === "start") return this.#start(command.given, command.database);
    if (command.type === "deliver") return this.#deliver(command.text);
    if (command.type === "interrupt") {
      for (const id of new Set([...this.#running, this.#id]))
        if (id) await this.#client.session.abort({ path: { id } });
      return;
    }
    const id = this.#dialogs.get(command.dialog)?.session;
    const body = { response: command.answer === "allow" ? "once" : "reject" } as const;
    if (id)
      await this.#client.postSessionIdPermissionsPermissionId({ path: { id, permissionID: command.dialog }, body });
  }

  /** Throws if a person's prompt must not run. */
  async admit({ id, sessionID, agent, model }: UserMessage, parts: readonly Part[]): Promise<void> {
    if (parts.some(({ metadata }) => metadata?.intercom)) {
      // The note that follows unread mail is not itself waited for, so that a run which can't start is not tried for ever.
      if (parts[0]?.text !== READ_ON) this.#unread = id;
      return;
    }
    const isSubagent =
      sessionID !== this.#id && (await this.#client.session.get({ path: { id: sessionID } })).data?.parentID;
    if (isSubagent) return;
    this.#follow(sessionID);
    const typed = parts.flatMap(({ text, synthetic }) => (text && !synthetic ? text : [])).join("\n");
    if (typed !== "" && !(await this.#line.admits(typed, id))) {
      await this.#client.tui.publish({
        body: { type: "tui.toast.show", properties: { message: REFUSED, variant: "warning" } },
      });
      throw new Error(REFUSED);
    }
    this.#choice = { agent, model: { providerID: model.providerID, modelID: model.modelID }, variant: model.variant };
  }

  noteModel(session: string | undefined, model: unknown): void {
    const tokens = countOf(field(model, "limit"), "context");
    if (session === this.#id && tokens > 0) this.#line.tell({ kind: "context_window", tokens });
  }

  take(type: string, properties: unknown): void {
    const session = textAt(properties, "sessionID");
    if (/^(permission|question)\./.test(type)) this.#onDialog(type, session, properties);
    if (session !== this.#id && !this.#running.has(session)) return;
    if (type === "session.status") this.#onStatus(session, textAt(properties, "status", "type") !== "idle");
    else if (type === "session.error") this.#onError(field(properties, "error"));
    else if (type === "message.part.updated") this.#onPart(field(properties, "part"));
    else if (type === "message.updated" && session === this.#id) {
      // Ids rise with time, and a reply's parent is the last message that it has read.
      if (textAt(properties, "info", "parentID") >= (this.#unread ?? "")) this.#unread = undefined;
    } else if (type === "session.deleted") {
      if (session === this.#id) this.#id = undefined;
      this.#onStatus(session, false);
    }
  }

  /** A server that has been started again is told the present state. */
  async #start(given: StartArguments, database: string): Promise<void> {
    const { model, agent } = given;
    this.#database = database;
    const reopened = await this.#reopenedBy(given);
    const [, providerID, modelID] = /^([^/]+)\/(.+)$/.exec(model ?? "") ?? [];
    if (this.#id === undefined) {
      this.#choice = { agent: agent ?? reopened?.agent, model: modelID ? { providerID, modelID } : undefined };
      if (reopened?.directory === this.#directory) this.#id = reopened.id;
    }
    if (this.#id) this.#line.tell({ kind: "conversation", conversation: { id: this.#id, transcript: database } });
    if (this.#running.size > 0) this.#line.tell({ kind: "run" });
    for (const { dialog } of this.#dialogs.values()) this.#line.tell({ kind: "dialog", dialog });
    this.#line.tell({ kind: "ready", isElsewhere: reopened !== undefined && this.#id === undefined });
  }

  async #reopenedBy({ session, continues }: StartArguments): Promise<Session | undefined> {
    if (session) return (await this.#client.session.get({ path: { id: session } })).data;
    const all = continues ? (await this.#client.session.list({})).data : undefined;
    return all?.filter(({ parentID }) => !parentID).sort((a, b) => b.time.updated - a.time.updated)[0];
  }

  async #deliver(text: string): Promise<void> {
    const id = this.#id ?? (await this.#client.session.create({ body: {} })).data?.id;
    if (id === undefined) return;
    this.#follow(id);
    // A run that nobody sees could stop at a dialog that nobody sees.
    const select = { type: "tui.session.select", properties: { sessionID: id } };
    if (!this.#running.has(id)) await this.#client.tui.publish({ body: select });
    const parts: Part[] = [{ type: "text", text, metadata: { intercom: true } }];
    await this.#client.session.promptAsync({ path: { id }, body: { ...this.#choice, parts } });
  }

  #follow(id: string): void {
    if (id === this.#id) return;
    this.#id = id;
    this.#unread = undefined;
    if (this.#database) this.#line.tell({ kind: "conversation", conversation: { id, transcript: this.#database } });
  }

  #onStatus(session: string, isBusy: boolean): void {
    if (isBusy === this.#running.has(session)) return;
    if (isBusy) {
      this.#running.add(session);
      this.#end = NOTHING_SAID;
      this.#line.tell({ kind: "run" });
      return;
    }
    this.#running.delete(session);
    // A stop closes a dialog without an event.
    for (const [id, open] of this.#dialogs)
      if (open.session === session || this.#running.size === 0) this.#closeDialog(id);
    const end = (): void => this.#endIfAtRest();
    // Mail that was queued behind a run which then stopped starts no run of its own.
    const hasUnread = session === this.#id && this.#unread !== undefined;
    if (hasUnread) {
      this.#unread = undefined;
      this.#deliver(READ_ON).catch(end);
    } else end();
  }

  #endIfAtRest(): void {
    if (this.#running.size === 0) this.#line.tell({ kind: "end", end: this.#end });
  }

  #onError(error: unknown): void {
    const lastWords = textAt(error, "data", "message") || textAt(error, "name");
    const wasAborted = textAt(error, "name") === "MessageAbortedError";
    this.#end = wasAborted ? { ...this.#end, outcome: "interrupted" } : { outcome: "failed", lastWords };
    // A run can fail before it begins, as for a model that doesn't exist.
    if (!wasAborted) this.#endIfAtRest();
  }

  #onPart(part: unknown): void {
    const type = field(part, "type");
    // Only a reply's text has a time. A reply after an error shows that OpenCode has got past it.
    if (type === "text" && field(part, "time") && this.#end.outcome !== "interrupted") {
      this.#end = { outcome: "completed", lastWords: textAt(part, "text") };
    }
    if (type !== "tool" || textAt(part, "state", "status") !== "running") return;
    const subject = ["command", "filePath", "pattern"].map((key) => textAt(part, "state", "input", key)).find(Boolean);
    this.#line.tell({ kind: "activity", text: [textAt(part, "tool"), subject].filter(Boolean).join(" ") });
  }

  /** A subagent's dialogs show in its parent's screen, so those of every session count. */
  #onDialog(type: string, session: string, properties: unknown): void {
    if (type.endsWith(".asked")) {
      const dialog = dialogOf(type, properties, this.#serverName());
      this.#dialogs.set(dialog.id, { session, dialog });
      this.#line.tell({ kind: "dialog", dialog });
      return;
    }
    this.#closeDialog(textAt(properties, "requestID"));
    // OpenCode ends its run at a refusal.
    const wasRefused = type === "question.rejected" || field(properties, "reply") === "reject";
    if (wasRefused && session === this.#id) this.#end = { ...this.#end, outcome: "interrupted" };
  }

  #closeDialog(id: string): void {
    this.#dialogs.delete(id);
    this.#line.tell({ kind: "dialog_closed", id });
  }
}

function dialogOf(type: string, asked: unknown, serverName: string): Dialog {
  const id = textAt(asked, "id");
  if (type === "question.asked") return { id, text: textAt(asked, "questions", 0, "question") };
  const [tool, patterns] = [textAt(asked, "permission"), listOf(field(asked, "patterns"))];
  const subject = textAt(asked, "metadata", "command") || patterns.join(", ");
  return {
    id,
    text: `approve ${tool}: ${subject}`,
    permission: { tool, input: { ...Object(field(asked, "metadata")), patterns } },
    ownTool: tool.startsWith(`${serverName}_`) ? tool.slice(serverName.length + 1) : undefined,
  };
}
