import { connect } from "node:net";
import { createInterface } from "node:readline";
import { IntercomError } from "../../base/errors.ts";
import { commandOf } from "../../process/tree.ts";
import { parseEntry } from "../common/lines.ts";
import type { AgentControl, ControlRequest } from "../control.ts";
import { databasePath } from "./home.ts";
import { type Command, type Report, SOCKET_VARIABLE, type StartArguments } from "./protocol.ts";

export async function connectOpencode({ runtime, location, hear, onLost }: ControlRequest): Promise<AgentControl> {
  const socket = connect(runtime.env[SOCKET_VARIABLE] ?? "");
  const send = (command: Command): void => void socket.write(`${JSON.stringify(command)}\n`);
  const command = runtime.platform === "win32" ? "" : (commandOf(runtime, location.agent.pid) ?? "");
  send({ type: "start", given: argumentsIn(command), database: databasePath(runtime) });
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
        if (report.kind === "ready") return resolve();
        const admitted = hear(report);
        if (report.kind === "prompt") send({ type: "verdict", key: report.key, admitted });
      });
  });
  socket.on("close", onLost);
  return {
    canTakeMail: () => true,
    deliver: (text) => send({ type: "deliver", text }),
    answer: (dialog, answer) => send({ type: "answer", dialog, answer }),
    interrupt: () => send({ type: "interrupt" }),
    close: () => void socket.off("close", onLost).destroy(),
  };
}

/** The process table has lost the bounds between arguments, so nothing after a prompt's text is read. */
function argumentsIn(command: string): StartArguments {
  const [options = ""] = command.split(" --prompt");
  const last = (flags: string): string | undefined =>
    [...options.matchAll(new RegExp(` (?:${flags})[ =](\\S+)`, "g"))].at(-1)?.[1];
  const forks = / --fork\b/.test(options);
  const session = forks ? undefined : last("-s|--session");
  const continues = !forks && / (-c|--continue)( |$)/.test(options);
  return { session, continues, model: last("-m|--model"), agent: last("--agent") };
}
