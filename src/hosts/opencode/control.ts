import { connect } from "node:net";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { IntercomError } from "../../base/errors.ts";
import { argumentsOf } from "../../process/tree.ts";
import { parseEntry } from "../common/lines.ts";
import type { AgentControl, ControlRequest } from "../control.ts";
import { databasePath } from "./home.ts";
import { type Command, type Report, SOCKET_VARIABLE, type StartArguments } from "./protocol.ts";

const OPTIONS = {
  session: { type: "string", short: "s" },
  continue: { type: "boolean", short: "c" },
  fork: { type: "boolean" },
  model: { type: "string", short: "m" },
  agent: { type: "string" },
  prompt: { type: "string" },
} as const;

export async function connectOpencode({ runtime, location, hear, onLost }: ControlRequest): Promise<AgentControl> {
  const socket = connect(runtime.env[SOCKET_VARIABLE] ?? "");
  const send = (command: Command): void => void socket.write(`${JSON.stringify(command)}\n`);
  const args = runtime.platform === "win32" ? [] : argumentsOf(runtime, location.agent.pid);
  send({ type: "start", given: argumentsIn(args), database: databasePath(runtime) });
  let isElsewhere = false;
  await new Promise<void>((resolve, reject) => {
    const fail = (cause: unknown): void =>
      reject(
        new IntercomError("wrong_state", "OpenCode's plugin can't be reached.", { hint: "It is tried again.", cause }),
      );
    socket.on("close", fail);
    createInterface({ input: socket })
      .on("error", fail)
      .on("line", (line) => {
        const report = parseEntry(line) as Report | undefined;
        if (report === undefined) return;
        if (report.kind === "ready") {
          isElsewhere = report.isElsewhere;
          resolve();
          return;
        }
        if (report.kind === "conversation") isElsewhere = false;
        const admitted = hear(report);
        if (report.kind === "prompt") send({ type: "verdict", key: report.key, admitted });
      });
  });
  socket.on("close", onLost);
  return {
    canTakeMail: () => !isElsewhere,
    deliver: (text) => send({ type: "deliver", text }),
    answer: (dialog, answer) => send({ type: "answer", dialog, answer }),
    interrupt: () => send({ type: "interrupt" }),
    close: () => void socket.off("close", onLost).destroy(),
  };
}

function argumentsIn(args: readonly string[]): StartArguments {
  const { values } = parseArgs({ args: [...args], options: OPTIONS, strict: false });
  const [session, model, agent] = [values.session, values.model, values.agent].map((value) =>
    typeof value === "string" ? value : undefined,
  );
  // A fork's id is not known before its first prompt.
  return {
    session: values.fork ? undefined : session,
    continues: !values.fork && Boolean(values.continue),
    model,
    agent,
  };
}
