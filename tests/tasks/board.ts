// A team in a real repository, whose tasks are worked by programs that the test directs.
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { makeRepository } from "../support/git.ts";
import { mergedTasks } from "../support/plan.ts";
import { actor, testTeam } from "../support/team.ts";

const ACTOR = fileURLToPath(new URL("actor.mjs", import.meta.url));

/** It fails if any text file holds the word BROKEN. */
export const CHECK = "! grep -rq BROKEN --include='*.txt' .";

/** `config` is the user's. Every task gets the role `scripted`, which `review` can name too. */
export async function testBoard(config = {}) {
  const { sandbox, lead: terminal } = await testTeam({ app: false });
  const root = makeRepository(sandbox.root);
  const [sockets, configHome] = [tempFolder(), tempFolder()];
  const roles = { scripted: { command: [process.execPath, ACTOR, sockets] } };
  const configure = (changes) =>
    writeFiles(configHome, {
      "herdr-intercom/config.json": { roles, layout: { appGraceMs: 0 }, ...config, ...changes },
    });
  configure({});
  const actorIn = (address) => actor(sandbox, address, { env: { XDG_CONFIG_HOME: configHome } });
  const lead = actorIn(terminal.address);
  const { library } = lead;
  const task = async (name) => (await library.listTasks()).tasks.findLast((each) => each.name === name);
  const reaches = (name, state) => expect.poll(() => task(name)).toMatchObject({ state });
  const worker = async (name) => {
    const directed = await direct(join(sockets, name));
    return Object.assign(directed, { first: await directed.mail() });
  };
  return {
    sandbox,
    root,
    lead,
    library,
    configure,
    task,
    /** Each entry is a name, or a task with at least a name. */
    add: (...tasks) =>
      library.addTasks({
        tasks: tasks
          .map((each) => (typeof each === "string" ? { name: each } : each))
          .map((each) => ({ task: `Write ${each.name}.`, role: "scripted", ...each })),
      }),
    /** Drives in this process. `ended` gives the result or the error. */
    drive(input = { auto: true, wait: true }) {
      const controller = new AbortController();
      const ended = library.run(input, { signal: controller.signal }).catch((error) => error);
      const stop = () => {
        controller.abort();
        return ended;
      };
      onTestFinished(stop);
      return { ended, stop };
    },
    /** Resolves once it has read its `first` message. */
    worker,
    /** For a worker whose last run has ended. */
    resumed: (name) => direct(join(sockets, name)),
    reaches,
    /** Takes a task that needs no review to its merge. */
    async finish(name) {
      await (await worker(name)).submit({ [`${name}.txt`]: `${name}\n` });
      await reaches(name, "merged");
    },
    /** Gives the terminal that the person opens afterwards. */
    async reboot() {
      await sandbox.faults.reboot();
      return actorIn((await sandbox.openTerminal({ tab: "lead" })).address);
    },
    mostOpenWorkers() {
      const calls = sandbox
        .clientCalls()
        .map(({ method }) => ({ "terminal.run": 1, "terminal.kill": -1 })[method] ?? 0);
      return Math.max(...calls.map((_, last) => calls.slice(0, last + 1).reduce((sum, each) => sum + each)));
    },
    async held(name, reason) {
      await expect.poll(() => task(name)).toMatchObject({ held: { reason } });
      return task(name);
    },
    kindsIn: async (name) => (await library.showTask({ name })).record.map(({ kind }) => kind),
    merges: () => mergedTasks(root),
    coordinatorMail: async () => (await library.inbox()).messages,
  };
}

async function direct(socket) {
  const order = async (what, fields = {}) => {
    const connection = connect(socket);
    connection.write(`${JSON.stringify({ do: what, ...fields })}\n`);
    return JSON.parse((await text(connection).catch(() => "")) || "{}");
  };
  await expect.poll(() => order("describe")).toHaveProperty("pid");
  const { cwd, pid } = await order("describe");
  const call = (method, input) => order("call", { method, input });
  let read = 0;
  const worker = {
    cwd,
    pid,
    order,
    call,
    /** Its next message. */
    async mail() {
      await expect.poll(async () => (await order("mail")).length).toBeGreaterThan(read);
      return (await order("mail"))[read++];
    },
    async report(status, summary = "finished") {
      expect((await call("report", { status, summary })).error).toBeUndefined();
    },
    /** Writes these files, commits nothing, and reports. */
    submit(files, summary) {
      writeFiles(cwd, files);
      return worker.report("done", summary);
    },
    signal: (state) => order("print", { output: `\x1b]7501;state=${state}\x1b\\` }),
  };
  return worker;
}
