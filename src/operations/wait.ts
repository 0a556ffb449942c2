import type { WaitInput } from "../api.ts";
import { hasCode } from "../base/errors.ts";
import type { Reader } from "../base/next-step.ts";
import { shorten } from "../base/text.ts";
import { OUTPUT_CHARACTERS } from "../delivery/show.ts";
import { hasJustPulledMail } from "../remote/around.ts";
import type { News } from "../status/wait.ts";
import { count, list, onOff, seconds } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { mailBlocks, renderedByBlocks, withRemaining } from "./render/mail.ts";
import { lines } from "./render/text.ts";
import { FIRST_LOOK_MS } from "./run.ts";
import { TOOL_WAIT_SECONDS, type ToolCall, waitField } from "./tool.ts";

export const wait: Operation<"wait"> = {
  name: "wait",
  access: "anyone",
  effect: "mail",
  // The call that pushes a message often brings its answer back.
  machinesMs: (context) => (hasJustPulledMail(context) ? 0 : FIRST_LOOK_MS),
  input: { names: list, all: onOff, timeout: seconds, maxBytes: count },
  run: async (context, input) => (await import("../status/wait.ts")).waitForNews(context, input),
  ...renderedByBlocks((news) => mailBlocks(news.messages, renderNews(news, ""))),
  command: {
    description: "wait for news of workers, and take it",
    fields: {
      names: "[name...]",
      all: { help: "wait until every one of them has news" },
      timeout: { value: "seconds", help: "how long to wait (default: no limit)" },
      maxBytes: null,
    },
  },
  tool: {
    name: "intercom_wait",
    description: "Wait for a report, a question, a hold, a plan's end, or a worker that is blocked, dead or closed.",
    roles: ["coordinator"],
    pages: true,
    fields: { names: "Workers or tasks, by default all", all: "Wait for news of each, not of any", timeout: waitField },
    run: waitAsTool,
  },
};

const MERGE_GOES_ON = "No news yet. A merge is still under way, and its outcome arrives as mail.";

function waitOfModel(reader: Reader, untilIdle: boolean): Operation<"wait"> {
  return {
    ...wait,
    run: async (context, input) =>
      (await import("../status/wait.ts")).waitForNews(context, { ...input, untilIdle, reader }),
  };
}

async function waitAsTool(call: ToolCall, input: WaitInput): Promise<string> {
  const request = { timeout: TOOL_WAIT_SECONDS, ...input, maxBytes: OUTPUT_CHARACTERS };
  try {
    // Otherwise a wait that is made together with a plan would find nothing to wait for.
    await call.afterOtherCalls();
    // While a merge goes on, news is on its way even though every worker is idle.
    let news = await call.run(waitOfModel(call.reader, !call.merges.anyUnderWay()), request);
    if (news.reason === "ended" && call.merges.anyUnderWay()) return MERGE_GOES_ON;
    if (news.reason === "ended") {
      // A worker that this agent was closing may have ended before the close's outcome was posted.
      await call.closings.posted();
      news = await call.run(waitOfModel(call.reader, true), request);
    }
    return renderNews(news, call.show(news.messages));
  } catch (error) {
    if (!hasCode(error, "timeout")) throw error;
    if (error.details?.idle && call.merges.anyUnderWay()) return MERGE_GOES_ON;
    const isStuck = error.details?.idle || error.details?.question;
    const advice = isStuck ? error.advice.wordFor(call.reader) : "Silence is no sign of trouble.";
    return [shorten(error.message, OUTPUT_CHARACTERS), advice].join(error.message.includes("\n") ? "\n" : " ");
  }
}

/** `mail` is the messages as their reader is shown them. */
function renderNews({ reason, messages, remaining, ended }: News, mail: string): string {
  if (reason === "arriving") return "There is news. It follows as mail.";
  const untold = ended.filter(
    ({ name, state }) => !messages.some((each) => each.about === name && each.reason === state),
  );
  return lines(
    withRemaining(mail, remaining),
    ...untold.map(
      ({ name, state, detail }) =>
        `${name} ${state === "exited" ? "has" : "was"} ${state}${detail ? ` (${detail})` : ""}.`,
    ),
    reason === "ended" && "Nothing to wait for: no such worker is running.",
  );
}
