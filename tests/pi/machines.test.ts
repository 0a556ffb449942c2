import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFailed, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { writeFiles } from "../support/files.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { BEFORE_THE_TIMER_MS, joinMachine, teamWithMachines } from "../support/machines.ts";
import { call, occurrences, type Script, startModel } from "../support/model.ts";
import { chatCompletions } from "../support/model-chat.ts";
import { PI_PATH, piTranscripts, setUpPi } from "../support/pi.ts";
import { callsIn, handOff, mergedTasks, report, runsIn, userConfig, workerIn } from "../support/plan.ts";
import { DEAF } from "../support/team.ts";
import { EXTENSION, piTeam } from "./team.ts";

const WITH_PI = { path: PI_PATH, env: { PI_OFFLINE: "1" } };
const COMMIT = "git add --all && git -c user.name=Pi -c user.email=pi@example.invalid commit --quiet --message Work";
const bash = (command) => call("bash", { command });

/** Only the machine `box` has Pi's program and its settings. */
async function piOnBox(script: Script, config = {}) {
  const model = await startModel([chatCompletions], (seen) => handOff(seen) ?? script(seen));
  const team = await teamWithMachines(undefined, { config, env: { PATH: "/usr/bin:/bin" }, options: WITH_PI });
  setUpPi(team.box.home, model);
  onTestFailed(() => console.log(model.seen.at(-1)?.turns));
  const start = (...args) => team.lead.ok("worker", "start", "api", "--on", "box", "--agent", "pi", ...args);
  return { ...team, model, start };
}

describe("a Pi on another machine", () => {
  test("gets a task, asks, hands off to home before it is killed, and resumes in its conversation", async () => {
    const { lead, box, sandbox, model, start } = await piOnBox(({ news }) => {
      if (news.includes("kind=task")) return call("intercom_ask", { to: "coordinator", text: "Which port?" });
      return news.includes("Use 8080") ? report("done", "On 8080.") : undefined;
    });
    const { id } = await start("--task", "Serve the API");
    const [question] = (await lead.ok("wait")).messages;
    expect(question).toMatchObject({ kind: "question", from: "api", text: "Which port?" });
    await lead.ok("reply", question.id, "Use 8080");
    expect((await lead.ok("wait")).messages).toMatchObject([{ status: "done", text: "On 8080." }]);

    const kill = box.faults.hold("terminal.kill", "before");
    const closing = lead.ok("worker", "close", "api");
    await kill.reached;
    const ledger = new Ledger(sandbox.stateDir);
    onTestFinished(() => ledger.close());
    expect(ledger.handoffs.latestOf(id)).toMatchObject({ summary: "all done", mechanical: false });
    expect(box.terminal("t1").state).toBe("live");
    kill.release();
    const [closed] = (await closing).workers;
    expect(closed).toMatchObject({ machine: "box", stopped: true, unproven: [], handoff: { summary: "all done" } });
    expect(closed.proofs.toSorted()).toEqual([
      "handoff_saved",
      "no_live_descendant",
      "process_gone",
      "process_identity",
      "result_in_transcript",
      "same_epoch_commit",
      "settled",
      "transcript_identity",
    ]);
    expect([box, sandbox].map(({ calls }) => calls.filter(({ method }) => method === "terminal.kill").length)).toEqual([
      1, 0,
    ]);

    const before = await lead.ok("worker", "show", "api");
    expect(before.usage).toMatchObject({ outputTokens: model.seen.length, contextWindow: 128_000 });
    expect((await lead.ok("summary")).usage).toMatchObject({ outputTokens: model.seen.length });

    expect((await lead.ok("worker", "resume", "api")).workers).toMatchObject([{ conversationReopened: true }]);
    await expect.poll(() => model.seen.at(-1).text).toMatch(/Serve the API.*Use 8080.*Your last handoff:\nall done/s);
    const shown = () => lead.library.showWorker({ name: "api" });
    await expect
      .poll(shown)
      .toMatchObject({ conversation: before.conversation, usage: { outputTokens: before.usage.outputTokens + 1 } });
    expect(piTranscripts(box.home)).toEqual([before.transcript]);
    expect(existsSync(join(lead.env.HOME, ".pi"))).toBe(false);
  });

  test("has its commits checked and merged at home, from a base that was never pushed, in bundles above 8 MiB", async () => {
    const { lead, box, root, start } = await piOnBox(
      ({ news, fresh }) => {
        if (news.includes("kind=task"))
          return bash(`cp local.txt api.txt && head -c ${9 * 2 ** 20} /dev/urandom >back.bin && ${COMMIT}`);
        return fresh[0]?.tool === "bash" ? report("done") : undefined;
      },
      { check: 'cmp local.txt api.txt && test -n "$AT_HOME"' },
    );
    const base = commit(root, { "local.txt": "only at home\n", "out.bin": randomBytes(9 * 2 ** 20) });
    const { worktree } = await start("--worktree", "--task", "Copy it");
    expect(worktree.base).toBe(base);
    expect((await lead.ok("wait")).messages).toMatchObject([{ status: "done", git: { ahead: 1, uncommitted: 0 } }]);
    const written = readFileSync(join(worktree.path, "back.bin"));

    const { result } = await lead.start(["merge", "api", "--close"], { env: { ...lead.env, AT_HOME: "1" } }).ended;
    expect(result.workers).toMatchObject([{ checked: true, files: ["api.txt", "back.bin"], closed: { unproven: [] } }]);
    expect(readFileSync(join(root, "back.bin")).equals(written)).toBe(true);
    expect(box.actions().filter((action) => ["put", "pack", "get"].includes(action))).toEqual([
      "put",
      "put",
      "put",
      "pack",
      "get",
      "get",
    ]);
    expect(existsSync(worktree.path)).toBe(false);
  });

  test("that ends its turn in prose is news at home, under home's id of the question", async () => {
    const { lead, box, model, start } = await piOnBox(({ news }) =>
      news.includes("kind=task") ? "It is 42." : "Seven.",
    );
    // Mail that stays at home makes the two ledgers number the same message differently.
    await lead.library.startWorker({ name: "here", argv: DEAF });
    for (let count = 0; count < 20; count++) await lead.library.send({ to: "here", text: "padding" });
    await start("--task", "Count");
    expect((await lead.ok("wait", "api")).messages).toMatchObject([
      { reason: "silent", about: "api", text: expect.stringMatching(/\n> It is 42\.$/) },
    ]);

    const { code, error } = await lead.cli("ask", "api", "How many?");
    expect([code, error]).toMatchObject([4, { code: "no_answer", details: { lastWords: "Seven." } }]);
    expect(occurrences(model.seen.at(-1), "not answered")).toBe(1);
    const questionIn = async ({ library }) =>
      (await library.history()).messages.find(({ kind }) => kind === "question");
    const [atHome, there] = [await questionIn(lead), await questionIn(box.person)];
    expect(there.id).not.toBe(atHome.id);
    expect(error.details.question).toBe(atHome.id);
    expect((await lead.ok("history")).messages.find(({ reason }) => reason === "no_answer").text).toContain(
      `without answering ${atHome.id}.`,
    );

    model.script = ({ news }) => {
      const id = /intercom_reply with id (m\d+)/.exec(news)?.[1];
      return id ? call("intercom_reply", { id, text: "Eight." }) : "Hm.";
    };
    expect((await lead.ok("ask", "api", "And now?")).answer.text).toBe("Eight.");
  });

  test("is briefed as a task's author, can look its task up, and mends a check that failed at home", async () => {
    const { lead, box, root, model } = await piOnBox(
      ({ news, fresh }) => {
        if (news.includes("kind=task")) return call("intercom_worker_status", { name: "api" });
        if (fresh[0]?.tool === "intercom_worker_status") return bash("echo one >api.txt");
        if (news.includes("two is missing")) return bash("echo two >>api.txt");
        return fresh[0]?.tool === "bash" ? report("done", "api is written") : undefined;
      },
      { check: '[ ! -e api.txt ] || grep -q two api.txt || { echo "two is" missing; exit 1; }' },
    );
    await lead.ok("task", "add", "api", "Write the API.", "--agent", "pi", "--on", "box");
    expect((await lead.ok("run", "--auto")).tasks).toMatchObject([{ state: "merged", machine: "box" }]);

    expect(model.seen[0].system).toContain(`"${box.root}.worktrees/api", on the branch "intercom/api"`);
    expect(model.seen[0].system).toContain('You are the author of the task "api"');
    expect(model.seen[1].news).toContain("Write the API.");
    expect(git(root, "show", "HEAD:api.txt")).toBe("one\ntwo");
    expect((await lead.ok("task", "show", "api")).usage).toMatchObject({ outputTokens: model.seen.length });
  });
});

describe("a Pi coordinator", () => {
  /** Core has the machines `box` and `other`, and the user has listed only `box`. */
  async function leadingPi(leader: Script, worker: Script) {
    const team = await piTeam((seen) => (workerIn(seen) ? (handOff(seen) ?? worker(seen)) : leader(seen)));
    const root = makeRepository(team.sandbox.root);
    git(root, "config", "user.name", "Test");
    git(root, "config", "user.email", "test@example.invalid");
    const [box, other] = [await joinMachine(team.sandbox, "box", WITH_PI), await joinMachine(team.sandbox, "other")];
    setUpPi(box.home, team.model);
    const config = { machines: { box: { root: box.root, maxWorkers: 2 } }, merge: { auto: true } };
    const env = { ...team.env, ...userConfig(team.home, config) };
    const pi = await team.openPi(["-e", EXTENSION, "--model", "mock/lead"], { env });
    const requests = () => team.model.seen.filter(({ model }) => model === "lead");
    const hears = async (text) => {
      const first = () => requests().find(({ news }) => news.includes(text));
      await expect.poll(first, { timeout: 60_000, message: `it should hear "${text}"` }).toBeDefined();
      return first();
    };
    return { ...team, root, box, other, pi, requests, hears };
  }

  test("finds the listed machines, starts a worker on one, and is woken by its report", async () => {
    const create = (on) => call("intercom_create_worker", { name: "api", task: "Count", on });
    const { pi, box, other, hears, requests, sandbox } = await leadingPi(
      ({ news }) => {
        if (news.includes("Lead")) return create("other");
        if (news.includes("is not listed")) return call("intercom_worker_status");
        return news.includes("Machines: ") ? create("box") : "I rest.";
      },
      ({ news }) => {
        if (news.includes("kind=task")) return bash("while [ ! -e ~/go ]; do sleep 0.05; done");
        return news.includes("(no output)") ? report("done", "It is 42.") : undefined;
      },
    );
    pi.enter("Lead");
    expect((await hears('"other" is not listed')).news).toContain("Those listed are: box.");
    expect((await hears("Machines: ")).news).toMatch(/^Machines: box \(at most 2\)$/m);
    await hears("Started api (box/t1, pi)");
    await pi.shows("I rest.");
    await expect.poll(() => sandbox.terminal(pi.terminal).status?.state).toMatch(/idle|done/);

    writeFiles(box.home, { go: "" });
    await expect.poll(() => requests().at(-1).news, { timeout: BEFORE_THE_TIMER_MS }).toContain("It is 42.");
    expect(runsIn(requests())).toHaveLength(2);
    expect(callsIn(requests().at(-1))).not.toContain("intercom_wait");
    expect(other.actions()).toEqual([]);
  });

  test("hands over a plan for two machines, after one for an unlisted machine is refused whole", async () => {
    const plan = (on) =>
      call("intercom_add_tasks", {
        tasks: [
          { name: "api", task: "Write the API.", on },
          { name: "docs", task: "Document it.", after: ["api"] },
        ],
      });
    const { pi, root, box, other, hears, requests, library } = await leadingPi(
      ({ news }) => (news.includes("Build it") ? plan("other") : news.includes("is not listed") ? plan("box") : "ok"),
      (seen) => {
        if (seen.news.includes("kind=task")) return bash(`ls *.txt >${workerIn(seen)}.txt`);
        return seen.fresh[0]?.tool === "bash" ? report("done") : undefined;
      },
    );
    pi.enter("Build it");
    expect((await hears('"other" is not listed')).news).toContain("tasks[0].on");
    await hears("Added 2 tasks for main: api (on box), docs.");
    const end = await hears("The plan is finished: 2 merged.");

    expect(runsIn(requests())).toEqual([requests()[0], end]);
    expect(mergedTasks(root)).toEqual(["api", "docs"]);
    expect(git(root, "show", "HEAD:docs.txt")).toContain("api.txt");
    expect((await library.listTasks()).tasks.map(({ machine }) => machine)).toEqual(["box", undefined]);
    expect([box.terminals().length, other.actions()]).toEqual([1, []]);
  }, 180_000);
});
