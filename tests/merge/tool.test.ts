import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Merges } from "../../src/tools/merges.ts";
import { Toolbox } from "../../src/tools/toolbox.ts";
import { writeFiles } from "../support/files.ts";
import { actor } from "../support/team.ts";
import { HELD, workshop } from "./workshop.ts";

async function coordinator(settings) {
  const shop = await workshop(settings);
  const client = shop.agentClient();
  const toolbox = new Toolbox(client, "coordinator");
  onTestFinished(() => toolbox.finish({ cancelCloses: true }).then(() => client.close()));
  const use = async (name, input, signal) => {
    const result = await toolbox.call(`intercom_${name}`, input, signal);
    result.settle(true);
    return result.text;
  };
  const held = () => expect.poll(() => existsSync(join(shop.notes, "held"))).toBe(true);
  return { ...shop, client, toolbox, use, held };
}

test("the tool takes no check, names its own call in a hint, and never runs a failed check again", async () => {
  const { worker, use, runs, mailTo, tip } = await coordinator({ check: "test ! -e bad" });
  const api = await worker("api");
  writeFiles(api.path, { bad: "" });
  const names = ["api"];
  expect(await use("merge", { names, check: "true" })).toContain("check is not one of its fields");
  expect(await use("merge", { names })).toContain('intercom_merge {"names":["api"],"commitAll":true}');
  expect(await use("merge", { names, commitAll: true })).toContain("It was partly done: committed 1 file for api.");
  expect(await use("merge", { names })).toContain("an earlier run on the same files");
  expect([runs(), await mailTo("api")]).toMatchObject([2, { length: 1 }]);

  await worker("web", { good: "" });
  expect(await use("merge", { names: ["web"] })).toContain(`Merged web into main as ${tip().slice(0, 12)}`);
});

test("a change to files that run code waits for a person, who is told which", async () => {
  const { sandbox, lead, root, worker, runs, tip } = await workshop({ check: "true" });
  await worker("api", { ".envrc": "", a: "" });
  const before = tip();
  const agent = actor(sandbox, lead.address, { cwd: root, env: { ...lead.env, AI_AGENT: "some" } });
  const { code, error } = await agent.cli("merge", "api");
  expect([code, error.code, error.details.files]).toEqual([4, "not_allowed", [".envrc"]]);
  expect([runs(), tip()]).toEqual([0, before]);
  expect((await lead.text("merge", "api")).stdout).toContain("It changed files that make tools run code: .envrc.");
});

test("the tool gives a model the person's command for such a change", async () => {
  const { worker, use } = await coordinator();
  await worker("api", { ".envrc": "" });
  expect(await use("merge", { names: ["api"] })).toContain("to run `intercom merge api` in a terminal of their own");
});

test("a merge outlives a call that is cancelled, and a wait gets its outcome", async () => {
  const { notes, worker, use, held, tip } = await coordinator({ check: HELD });
  await worker("api", { a: "" });
  const interrupt = new AbortController();
  const call = use("merge", { names: ["api"] }, interrupt.signal);
  await held();
  interrupt.abort();
  expect(await call).toContain("its outcome arrives as mail");
  const news = use("wait", {});
  writeFiles(notes, { go: "" });
  expect(await news).toContain(`Merged api into main as ${tip().slice(0, 12)}`);
});

test("a merge outlives the time that a call may take, and tells of its own end when the agent quits", async () => {
  const { lead, client, toolbox, worker, held } = await coordinator({ check: HELD });
  await worker("api", { a: "" });
  const merges = new Merges(client, toolbox.reader, 1);
  expect(await merges.run({ names: ["api"] }, new AbortController().signal)).toContain("Not merged yet");
  await held();
  merges.cancel();
  await merges.finished();
  expect((await lead.library.inbox()).messages).toMatchObject([{ reason: "merge_failed", about: "api" }]);
});
