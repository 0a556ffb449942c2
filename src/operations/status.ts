import { IntercomError, messageOf } from "../base/errors.ts";
import type { Reader } from "../base/next-step.ts";
import { printableLine } from "../base/text.ts";
import { readStatus, type Status } from "../status/status.ts";
import { findTask } from "../tasks/names.ts";
import { showTask } from "../tasks/view.ts";
import type { Context } from "../team/context.ts";
import { findWorker } from "../team/names.ts";
import { workerDiff } from "./diff.ts";
import { onOff, optionalText } from "./fields.ts";
import type { Operation } from "./operation.ts";
import { renderDiffForModel } from "./render/diff.ts";
import { renderStatus } from "./render/status.ts";
import { renderTaskDetails } from "./render/tasks.ts";
import { joined, lines, paged, quote } from "./render/text.ts";
import type { Action } from "./run.ts";
import { customTool, described, offsetField } from "./tool.ts";
import { workerRead, workerShow } from "./worker.ts";

export const status: Operation<"status"> = {
  name: "status",
  access: "anyone",
  effect: "reads",
  input: { all: onOff },
  run: (context, { all = false }) => readStatus(context, all),
  render: renderStatus,
  command: {
    description: "show each worker's task, state, report, unread mail and handoff",
    fields: { all: { help: "show every team" } },
  },
  tool: customTool({
    name: "intercom_worker_status",
    description: "Show the team's workers and open tasks. With a name, show that worker or task in full.",
    pages: true,
    ownFields: () => ({
      name: optionalText,
      screen: described(onOff, "Show its screen instead (coordinator only)"),
      diff: described(onOff, "Show its diff instead"),
      offset: offsetField(),
    }),
    run: async (call, { name, screen, diff, offset }) => {
      if (name === undefined && diff) {
        throw new IntercomError("usage", "A diff is of one worker.", { hint: "Give its name." });
      }
      if (name === undefined) return paged(await call.runAndRender(statusWithRoles, {}), offset);
      if (diff) return paged(renderDiffForModel(await call.run(workerDiff, { name })), offset);
      if (screen) return paged(quote(await call.runAndRender(workerRead, { name })), offset);
      return paged((await call.run(workerAndTask(call.reader), { name })).text, offset);
    },
    steps: {
      "worker show": (input) => input,
      "task show": (input) => input,
      "task list": () => ({}),
      "worker read": (input) => ({ ...input, screen: true }),
      "worker diff": ({ name }) => ({ name, diff: true }),
    },
  }),
};

/** A task has its worker's name. It may have no worker yet, or none any more. */
function workerAndTask(reader: Reader): Action<{ name: string }, { readonly text: string }> {
  const run = async (context: Context, { name }: { name: string }): Promise<{ text: string }> => {
    const [found, worker] = [findTask(context, name), findWorker(context, name)];
    const task = found && (!found.settled || !worker || worker.id === found.authorId) ? found : undefined;
    const details = (worker || !task) && (await workerShow.run(context, { name }));
    const root = context.team.root;
    return {
      text: lines(
        task && renderTaskDetails(showTask(context, task), reader),
        details && workerShow.render({ ...details, root }, reader),
      ),
    };
  };
  return {
    name: workerShow.name,
    access: "anyone",
    effect: "reads",
    input: workerShow.input,
    run,
    render: ({ text }) => text,
  };
}

/** A person can read the configuration, and a model can't. */
const statusWithRoles: Action<
  Record<string, never>,
  Status & { readonly roles: string | undefined; readonly listed: string | undefined }
> = {
  name: status.name,
  access: status.access,
  effect: status.effect,
  input: {},
  run: async (context) => ({
    ...(await readStatus(context, false)),
    roles: describeRoles(context),
    listed: describeMachines(context),
  }),
  render: (result, reader) =>
    lines(
      renderStatus(result, reader),
      result.roles && `Roles: ${result.roles}`,
      result.listed && `Machines: ${result.listed}`,
    ),
};

function describeRoles(context: Context): string | undefined {
  if (context.caller.workerId !== null) return undefined;
  try {
    const roles = Object.entries(context.config.roles).map(([name, { command, agent, model }]) => {
      const runs = command ? "a command" : joined(", ", agent, model);
      return runs ? `${name} (${runs})` : name;
    });
    return printableLine(roles.join(", "));
  } catch (error) {
    // A mistake in the configuration must not hide the team.
    return `unknown. ${messageOf(error)}`;
  }
}

function describeMachines(context: Context): string | undefined {
  if (context.caller.workerId !== null) return undefined;
  try {
    const machines = [...context.config.machines].map(([name, { maxWorkers }]) =>
      maxWorkers ? `${name} (at most ${maxWorkers})` : name,
    );
    return printableLine(machines.join(", "));
  } catch {
    // The line of the roles names the mistake.
    return undefined;
  }
}
