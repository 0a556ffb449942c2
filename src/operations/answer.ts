import * as z from "zod/mini";
import { ANSWERS, type Answer } from "../hosts/permission.ts";
import { requireWorker } from "../team/names.ts";
import type { AnsweredRequest } from "../worker/answer.ts";
import { optionalText, text } from "./fields.ts";
import type { Action } from "./run.ts";

export interface AnswerInput {
  readonly name: string;
  readonly answer: Answer;
  /** The id of the request that the person has been shown. */
  readonly request?: string | undefined;
}

/** It is for a person at a terminal, so it is not in the table, which would make it a method of the library. */
export const workerAnswer: Action<AnswerInput, AnsweredRequest> = {
  name: "worker answer",
  access: "lead",
  effect: "acts",
  input: { name: text, answer: z.enum(ANSWERS), request: optionalText },
  audit: ({ name, answer }) => ({ subject: name, detail: answer }),
  run: async (context, { name, answer, request }) => {
    const worker = requireWorker(context, name);
    const look = worker.remote ? (await import("../remote/dialog.ts")).remoteDialog : undefined;
    return (await import("../worker/answer.ts")).answerRequest(context, worker, answer, request, look);
  },
  render: ({ name, answer, request, dialogClosed }) =>
    dialogClosed
      ? `${answer === "allow" ? "Allowed" : "Denied"} ${name} this use of ${request.tool}.`
      : `${name} was given the answer, but still shows a dialog. Look at its tab.`,
};
