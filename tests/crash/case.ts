import { expect } from "vitest";
import { type Fault, isMutation, runCommand } from "./faults.ts";
import { assertHonest, assertNoMailLost, assertOthersUntouched, assertSettled, watchKills } from "./invariants.ts";
import type { Scenario } from "./scenarios.ts";
import { letAppCatchUp, newWorld, tabsOf, type World } from "./world.ts";

const MOST_COMMANDS = 3;

/**
 * Runs the scenario's command into the first fault, and each recovery into the next. It then does as Intercom says
 * until all is settled, checking the invariants on the way. Returns each run, with the state that it began in.
 */
export async function runCase(scenario: Scenario, faults: readonly Fault[]) {
  const world = await newWorld({ withTeam: scenario.withTeam ?? true });
  try {
    await scenario.prepare?.(world);
    const assertHandedOff = watchKills(world);
    const runs = [];
    for (let command = scenario.command(world); command; command = await nextCommand(scenario, world, runs.at(-1))) {
      expect(runs.length, `commands needed, before ${command.join(" ")}`).toBeLessThan(faults.length + MOST_COMMANDS);
      const [state, fault] = [stateOf(scenario, world), faults[runs.length]];
      const run = await runCommand(world, command, fault);
      runs.push({ ...run, state, command });
      assertHonest(run);
      assertOthersUntouched(world);
      if (run.struck) await meanwhile(scenario, world, fault, runs.length);
      else expect(run.error, `the error of ${command.join(" ")}`).toBeUndefined();
    }
    for (const { release, done } of world.delayed) await Promise.all([release(), done]);

    await assertSettled(world);
    await letAppCatchUp(world);
    await scenario.verify(world);
    await assertNoMailLost(world);
    assertHandedOff();
    assertOthersUntouched(world);
    return runs;
  } finally {
    await world.close();
  }
}

/**
 * Life goes on between a crash and its recovery. The app catches up only after half of the faults: the moment after
 * one point is the moment before the next, so each state is recovered both with and without its help.
 */
async function meanwhile({ withMail, afterCrash }: Scenario, world: World, { kind }: Fault, count: number) {
  if (kind.endsWith("after")) await letAppCatchUp(world);
  await afterCrash?.(world, count);
  if (!withMail) return;
  const text = `sent after crash ${count}`;
  await world.library.send({ to: "api", text }).then(
    () => world.accepted.push(text),
    (error) => expect(error.exitCode, error.message).toBe(4),
  );
}

/** What `intercom recover` says to give. Failing that, the same command again, unless its job is done. */
async function nextCommand(scenario: Scenario, world: World, last) {
  const mutations = () => world.sandbox.clientCalls().filter(isMutation).length;
  const before = mutations();
  const { fences, unfinished } = await world.library.fences();
  if (last.code === 0) expect([...fences, ...unfinished], "what a successful command left").toEqual([]);
  if (fences.length > 0) {
    const { code, error } = await runCommand(world, scenario.command(world));
    expect({ code, error: error?.code }, "the same command, against a fence").toEqual({ code: 6, error: "fenced" });
  }
  expect(mutations(), "mutations without an explicit recovery").toBe(before);

  const [pending] = [...fences, ...unfinished];
  if (pending) return scenario.insteadOfRecover?.(world) ?? pending.command.split(" ").slice(1);
  const wasOwnCommand = String(last.command) === String(scenario.command(world));
  const isDone = scenario.isDone ? await scenario.isDone(world) : last.code === 0 && wasOwnCommand;
  return isDone ? undefined : scenario.command(world);
}

/** Crashes that leave the same state have the same recovery. */
function stateOf(scenario: Scenario, world: World) {
  return JSON.stringify([
    world.query("SELECT stage, inFlight, killSent FROM records ORDER BY rowid"),
    world.query("SELECT closer IS NULL, leaseUntilMs IS NULL FROM workers ORDER BY rowid"),
    world.own().map(({ state, labels }) => [state, "herdr.tab" in labels]),
    tabsOf(world),
    scenario.state?.(world),
  ]);
}
