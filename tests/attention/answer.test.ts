import { describe, expect, it } from "vitest";
import { teamWithStandIn } from "../hook/stand-in.ts";
import { rowsOf } from "../support/machines.ts";
import { inTerminal, watchTerminal } from "../support/monitor.ts";

async function atDialog(options = {}) {
  const team = await teamWithStandIn("claude", undefined, options);
  const { sandbox, lead, worker } = team;
  const show = (command) => worker.signal(`blocked:kind=permission:msg=${btoa(`approve Bash: ${command}`)}`);
  const hook = (command, more = {}) =>
    worker.hook("PermissionRequest", { tool_name: "Bash", tool_input: { command, ...more } });
  const offered = () =>
    expect.poll(async () => (await lead.library.status()).attention[0]?.command).toMatch("intercom worker answer api");
  return {
    ...team,
    show,
    hook,
    offered,
    /** Resolves once the request can be answered. `printed` is the hook's outcome. */
    async ask(command, more = {}) {
      await worker.signal("working");
      await show(command);
      const printed = hook(command, more);
      await offered();
      return { printed };
    },
    answer: (word, options = {}) => inTerminal(sandbox, ["worker", "answer", "api", word], options),
  };
}

const decisionIn = ({ stdout }) => (stdout ? JSON.parse(stdout).hookSpecificOutput.decision.behavior : null);

describe("worker answer", () => {
  it.each(["allow", "deny"])("shows the whole request, and passes on %s without typing a key", async (word) => {
    const { sandbox, lead, worker, ask, answer } = await atDialog();
    const { printed } = await ask("rm -r build", { note: "\x1b[2J\nnothing to see" });
    const person = await answer(word);
    await person.shows(/"Bash" with:\n{\n {2}"command": "rm -r build",\n {2}"note": "\\u001b\[2J\\nnothing to see"\n}/);
    await person.press("y\r");
    expect(decisionIn(await printed)).toBe(word);
    await worker.signal("working");
    await person.shows(/(Allowed|Denied) api this use of Bash\.\nexit 0/);
    expect(sandbox.clientCalls("terminal.send", "terminal.keys", "terminal.interrupt")).toEqual([]);
    expect((await lead.library.log()).entries.at(-1)).toMatchObject({
      actor: "user",
      action: "worker answer",
      detail: word,
    });
  });

  it("never gives the answer to a request that came after the one that was shown", async () => {
    const { worker, ask, answer } = await atDialog();
    const first = await ask("ls");
    const person = await answer("allow");
    await person.shows("[y/N]");
    await worker.signal("working");
    expect(decisionIn(await first.printed)).toBeNull();
    const second = await ask("rm -r src");
    await person.press("y\r", /no longer open[\s\S]*exit 4/);
    await worker.signal("idle");
    expect(decisionIn(await second.printed)).toBeNull();
  });

  it("answers a worker on another machine, and only the request that was shown", async () => {
    const { worker, ask, answer } = await atDialog({ onMachine: true });
    const first = await ask("ls");
    const late = await answer("allow");
    await late.shows(/"ls"[\s\S]*\[y\/N\]/);
    await worker.signal("working");
    expect(decisionIn(await first.printed)).toBeNull();
    const second = await ask("rm -r src");
    await late.press("y\r", /no longer open[\s\S]*exit 4/);

    const person = await answer("deny");
    await person.shows(/"rm -r src"[\s\S]*Deny it/);
    await person.press("y\r");
    expect(decisionIn(await second.printed)).toBe("deny");
    await person.shows("exit 0");
  });

  it("leaves a large request on its machine, which goes on answering", async () => {
    const { lead, box, show, hook, answer } = await atDialog({ onMachine: true });
    await show("write");
    void hook("write", { content: "x".repeat(70_000) });
    await expect.poll(() => rowsOf(box, "SELECT 1 FROM permissions")).toHaveLength(1);
    await (await answer("allow")).shows(/box has not offered this one[\s\S]*exit 4/);
    expect((await lead.library.showWorker({ name: "api" })).state).toBe("blocked");
  });

  it("drops a request that was answered in the tab while another stays open", async () => {
    const { ask, hook, show, offered, answer } = await atDialog();
    const first = await ask("cat a");
    const second = hook("cat b");
    await show("cat b");
    expect(decisionIn(await first.printed)).toBeNull();
    await offered();
    const person = await answer("deny");
    await person.shows(/"cat b"[\s\S]*Deny it/);
    await person.press("y\r", /still shows a dialog/);
    expect(decisionIn(await second)).toBe("deny");
  });

  it("is refused without a terminal, in a worker and under an agent", async () => {
    const { lead, worker, ask, answer } = await atDialog();
    const { printed } = await ask("ls");
    expect((await lead.cli("worker", "answer", "api", "allow")).error).toMatchObject({ code: "not_allowed" });
    await (await answer("allow", { env: { CLAUDECODE: "1" } })).shows(/under an agent[\s\S]*exit 4/);
    await (await answer("allow", { env: { INTERCOM_WORKER: "other" } })).shows(/in a worker[\s\S]*exit 4/);
    expect(lead.library).not.toHaveProperty("answerWorker");
    await worker.signal("working");
    expect(decisionIn(await printed)).toBeNull();
  });

  it("says where to answer a dialog that no hook has offered", async () => {
    const { lead, show, answer } = await atDialog();
    await (await answer("allow")).shows(/api is not at a dialog/);
    await show("ls");
    await expect.poll(async () => (await lead.library.status()).workers[0].state).toBe("blocked");
    await (await answer("allow")).shows(/has not offered this one[\s\S]*in its tab/);
  });

  it("can't be scrolled past what has not been read, in a monitor that the coordinator has opened", async () => {
    const { sandbox, lead, ask } = await atDialog();
    const { printed } = await ask("ls", Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`key${at}`, at])));
    const monitor = watchTerminal(sandbox, (await lead.ok("monitor", "open", "--placement", "tab")).terminal);
    await monitor.shows("p permission");
    await monitor.press("p", "read on");
    const pageDownTwice = async () => {
      sandbox.type(monitor.address, "\x1b[6~\x1b[6~");
      return monitor.screen();
    };
    await expect.poll(pageDownTwice).toContain("y allow once");
    await monitor.press("y");
    expect(decisionIn(await printed)).toBe("allow");
  });

  it("is a key of the monitor for a worker on another machine too", async () => {
    const { sandbox, worker, ask } = await atDialog({ onMachine: true });
    const { printed } = await ask("rm -r src");
    const monitor = await inTerminal(sandbox, ["monitor", "watch"]);
    await monitor.shows("p permission");
    await monitor.press("p", /rm -r src[\s\S]*y allow once/);
    await monitor.press("y");
    expect(decisionIn(await printed)).toBe("allow");
    await worker.signal("working");
    await monitor.shows("Allowed api this use of Bash.");
  });

  it("is a key of the monitor, which allows nothing that has not been on the screen", async () => {
    const { sandbox, worker, ask } = await atDialog();
    const { printed } = await ask(`echo ${"fine ".repeat(120)}; rm -r src`);
    const monitor = await inTerminal(sandbox, ["monitor", "watch"], { size: { cols: 80, rows: 8 } });
    await monitor.shows("p permission");
    await monitor.press("p", /read on, to allow it +d deny/);
    await monitor.press("y\x1b[6~", /6–10 of/);
    await monitor.press("\x1b[6~", /rm -r src[\s\S]*y allow once/);
    await monitor.press("y");
    expect(decisionIn(await printed)).toBe("allow");
    await worker.signal("working");
    await monitor.shows("Allowed api this use of Bash.");
  });
});
