import { expect, onTestFinished, test } from "vitest";
import { git, makeRepository } from "../support/git.ts";
import { call } from "../support/model.ts";
import { userConfig } from "../support/plan.ts";
import { actor } from "../support/team.ts";
import { obedient, piTeam } from "./team.ts";

test("a task whose Pi never stops is held at its budget, is stopped, and goes on after a retry", async () => {
  const team = await piTeam((seen) => {
    if (seen.news.includes("used up its budget")) return "I stop.";
    if (seen.news.includes("Go on, and report"))
      return call("intercom_report_work", { status: "done", summary: "Done" });
    if (seen.text.includes("Go on, and report")) return obedient(seen);
    return { ...call("bash", { command: "echo x >>a.txt; sleep 0.2" }), promptTokens: 1000 };
  });
  const root = makeRepository(team.sandbox.root);
  git(root, "config", "user.name", "Test");
  git(root, "config", "user.email", "test@example.invalid");
  const env = { ...team.env, ...userConfig(team.home, { budget: { tokens: 2500 } }) };
  const { library } = actor(team.sandbox, team.lead.address, { env });
  await library.addTask({ name: "api", text: "Write the API.", agent: "pi" });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const ran = library.run({ auto: true, wait: true }, { signal: stop.signal });

  const task = () => library.showTask({ name: "api" });
  await expect.poll(task).toMatchObject({ held: { reason: "budget", command: "intercom task retry api" } });
  await team.sees("used up its budget");
  await expect.poll(() => library.showWorker({ name: "api" })).toMatchObject({ state: "idle" });
  expect((await task()).usage).toMatchObject({ contextTokens: 101, contextWindow: 128_000, costUsd: null });

  await library.retryTask({ name: "api" });
  expect((await ran).tasks).toMatchObject([{ state: "merged" }]);
  const calls = team.model.seen.length;
  expect((await library.summary()).usage).toMatchObject({ outputTokens: calls });
});
