import { join } from "node:path";
import { newId } from "../../base/ids.ts";
import { argumentsOf } from "../../process/tree.ts";
import { serverNameOf } from "../common/wiring.ts";
import type { AgentControl, ControlRequest } from "../control.ts";
import { GrokEvents, OPTIONS } from "./events.ts";
import { grokHome, sessionFolders, TRANSCRIPT } from "./home.ts";
import { MAIL_PROMPT } from "./hooks.ts";
import { MODEL_VARIABLE } from "./leader.ts";
import { LeaderClient, unreachable } from "./leader-client.ts";
import { withoutMentions } from "./mentions.ts";

const NAMES_CONVERSATION = /^(-[src]|--session-id|--resume|--continue)(=|$)/;

export async function connectGrok({
  runtime,
  location,
  wasRunning,
  hear,
  onLost,
}: ControlRequest): Promise<AgentControl> {
  const { conversation: sessionId = "", daemon } = location;
  const [folder] = sessionFolders(grokHome(runtime), sessionId);
  if (folder === undefined || daemon === undefined) throw unreachable("its conversation has no folder yet.");
  const conversation = { id: sessionId, transcript: join(folder, TRANSCRIPT) };
  const events = new GrokEvents(conversation, serverNameOf(runtime), hear);
  const client = new LeaderClient(runtime, daemon, {
    onMessage: (message) => events.take(message),
    onReconnected: () => events.catchUp(),
    onLost,
  });
  // A conversation that has begun keeps the model that it has, which a person may have changed.
  const modelId = events.hasBegun ? undefined : runtime.env[MODEL_VARIABLE];
  const refusal = await client
    .join(sessionId)
    .then(() => modelId && client.request("session/set_model", { sessionId, modelId }))
    .catch((error: unknown) => {
      client.close();
      throw error;
    });
  hear({ kind: "conversation", conversation });
  if (wasRunning) events.replayLastTurn();
  if (refusal)
    hear({ kind: "end", end: { outcome: "failed", lastWords: `The model ${modelId} can't be used: ${refusal}` } });

  // Behind its welcome screen Grok has a conversation ready, which it shows only when a person prompts it.
  const isNamed = argumentsOf(runtime, location.agent.pid).some((arg) => NAMES_CONVERSATION.test(arg));
  return {
    canTakeMail: () => (isNamed && !refusal) || events.hasBegun,
    deliver(mail) {
      // An interjection that comes just after the turn's end becomes a prompt, so it is treated like one.
      const text = withoutMentions(mail, runtime.cwd);
      if (events.isInTurn) return client.call("_x.ai/interject", { sessionId, text });
      const _meta = { verbatim: true, promptId: newId(MAIL_PROMPT) };
      client.call("session/prompt", { sessionId, prompt: [{ type: "text", text }], _meta });
    },
    answer(dialog, answer) {
      const id = events.requestOf(dialog);
      if (id !== undefined)
        client.send({ id, result: { outcome: { outcome: "selected", optionId: OPTIONS[answer] } } });
    },
    interrupt: () => client.send({ method: "session/cancel", params: { sessionId } }),
    close: () => client.close(),
  };
}
