import * as z from "zod/mini";
import { AGENTS } from "../config/agents.ts";
import { defineOperation, flag, list, optionalText, seconds } from "../operations/operation.ts";
import { lines, quote } from "../operations/render/text.ts";
import { status } from "../operations/status.ts";
import { tabRename } from "../operations/tab.ts";
import { monitorClose, monitorOpen } from "../operations/team.ts";
import { workerRead, workerResume, workerShow, workerStart } from "../operations/worker.ts";
import { DEFAULT_TIMEOUT_S } from "../worker/close/close.ts";
import { paged } from "./output.ts";
import { defineTool, described, offset, runAndRender } from "./tool.ts";

export const createWorker = defineTool({
  name: "intercom_create_worker",
  description: "Start an agent in a new tab and give it a task.",
  roles: ["coordinator"],
  effect: "adds",
  input: z.strictObject({
    name: described(z.string(), "Its address and its tab's name"),
    task: described(optionalText, "All that it needs: it sees nothing of your conversation"),
    agent: z.optional(z.enum(AGENTS)),
    role: described(optionalText, "A role from the user's configuration"),
    model: optionalText,
    cwd: described(optionalText, "The team's root by default"),
    worktree: described(flag, "Give it a git worktree and branch of its own"),
  }),
  run: (call, input) => runAndRender(call, workerStart, input),
});

export const workerStatus = defineTool({
  name: "intercom_worker_status",
  description: "Show the team: each worker's task, state, report and unread mail. With a name, that worker in full.",
  roles: ["coordinator", "worker"],
  effect: "reads",
  pages: true,
  input: z.strictObject({
    name: optionalText,
    screen: described(flag, "Show that worker's screen instead (coordinator only)"),
    offset,
  }),
  run: async (call, { name, screen, offset }) => {
    if (name === undefined) return paged(await runAndRender(call, status, {}), offset);
    return paged(
      screen ? quote(await runAndRender(call, workerRead, { name })) : await runAndRender(call, workerShow, { name }),
      offset,
    );
  },
});

const closeInput = z.strictObject({
  names: z.array(z.string()).check(z.minLength(1)),
  timeout: described(seconds, `Seconds to wait for each handoff, ${DEFAULT_TIMEOUT_S} by default`),
  noHandoff: described(flag, "Only for a hung worker: keeps just its last screen"),
});

export const closeWorker = defineTool({
  name: "intercom_close_worker",
  description: "Have workers save a handoff, then close their tabs. Returns at once: each outcome arrives as mail.",
  roles: ["coordinator"],
  effect: "ends",
  input: closeInput,
  run: (call, input) => {
    const begin = defineOperation({
      name: "worker close",
      access: "lead",
      effect: "acts",
      input: closeInput,
      run: (context, request) => call.closings.begin(context, request),
      render: ({ begun, underWay }) =>
        lines(
          begun.length && `Closing ${begun.join(", ")}.`,
          underWay.length && `Already being closed, with the earlier call's options: ${underWay.join(", ")}.`,
          "Not closed yet: each outcome arrives as mail.",
        ),
    });
    return runAndRender(call, begin, input);
  },
});

export const resumeWorker = defineTool({
  name: "intercom_resume_worker",
  description: "Reopen closed or dead workers in their own conversations, with their handoffs and unread mail.",
  roles: ["coordinator"],
  effect: "adds",
  input: z.strictObject({
    names: list,
    all: described(flag, "Every worker lost in a reboot, in place of names"),
    yes: described(flag, "Only once the user confirms that an imported worker's old session has ended"),
  }),
  run: (call, input) => runAndRender(call, workerResume, input),
});

export const renameTab = defineTool({
  name: "intercom_rename_tab",
  description: "Rename a worker's tab. Its address stays the same.",
  roles: ["coordinator"],
  effect: "adds",
  input: z.strictObject({ name: described(z.string(), "The worker"), title: z.string() }),
  run: (call, { name, title }) => runAndRender(call, tabRename, { target: name, title }),
});

export const openMonitor = defineTool({
  name: "intercom_open_monitor",
  description: "Open a live view of the team for the user.",
  roles: ["coordinator"],
  effect: "adds",
  input: z.strictObject({ placement: z.optional(z.enum(["panel", "tab"])) }),
  run: (call, input) => runAndRender(call, monitorOpen, input),
});

export const closeMonitor = defineTool({
  name: "intercom_close_monitor",
  description: "Close the team's monitor.",
  roles: ["coordinator"],
  effect: "ends",
  input: z.strictObject({}),
  run: (call) => runAndRender(call, monitorClose, {}),
});
