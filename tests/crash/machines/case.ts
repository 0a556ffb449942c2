import { expect } from "vitest";
import { type MachineFault, runCommand } from "./faults.ts";
import {
  assertHonest,
  assertMailArrivedOnce,
  assertNoTwin,
  assertSettled,
  visibleState,
  watchKills,
} from "./invariants.ts";
import type { Scenario, Step } from "./scenarios.ts";
import { newWorld, type World } from "./world.ts";

/** The one that is struck, the same against its fence, `recover`, and the same again. */
const MOST_COMMANDS = 4;

/** Runs the scenario's commands, one of them into the fault, and checks the invariants. Returns each one's first run. */
export async function runCase(scenario: Scenario, fault?: MachineFault) {
  const world = await newWorld();
  try {
    const assertHandedOff = watchKills(world);
    await scenario.prepare?.(world);
    const runs = [];
    for (const [index, step] of scenario.steps.entries()) {
      runs.push({ step: index, ...(await takeStep(world, step, fault?.step === index ? fault : undefined)) });
    }
    await scenario.finish?.(world);
    await assertMailArrivedOnce(world);
    await assertSettled(world, scenario.terminals);
    assertHandedOff();
    return runs;
  } finally {
    await world.close();
  }
}

/** Gives the command, and then does only what Intercom says, until the command's job is done. */
async function takeStep(world: World, step: Step, fault: MachineFault | undefined) {
  await step.before?.(world);
  // A command skips its first call if the machine has answered within the last second. A person is slower than that.
  if (world.atHome("SELECT 1 FROM machines").length > 0) world.atHome("UPDATE machines SET heard = NULL");
  const own = step.command(world);
  const runs = [];
  for (let words = own; words; words = await nextCommand(world, step, own, runs.at(-1))) {
    const story = runs
      .map((run) => `${run.words.slice(0, 2).join(" ")}: ${run.error?.message ?? run.code}`)
      .join(" / ");
    expect(runs.length, `commands needed (${story})`).toBeLessThan(MOST_COMMANDS);
    const before = visibleState(world);
    const run = await runCommand(world, words, runs.length === 0 ? fault : undefined, step);
    runs.push(run);
    assertHonest(run, before, visibleState(world));
    assertNoTwin(world);
    if (run.result) step.onResult?.(world, run.result);
    if (fault && runs.length === 1) await meanwhile(world, step, fault);
    else if (run.error?.code === "fenced") expect(run.mutations, "mutations against a fence").toEqual([]);
    else expect(run.error?.code, `${words[0]}, after ${story}, says "${run.error?.message}"`).toBe(step.refusal);
  }
  return runs[0];
}

/**
 * Life goes on between a fault and its recovery. The app catches up only after half of the faults: the moment after
 * one point is the moment before the next, so each state is recovered both with and without its help.
 */
async function meanwhile({ box, library, accepted }: World, { withMail }: Step, { kind }: MachineFault) {
  const text = "sent after the fault";
  if (withMail) {
    await library.send({ to: "api", text }).then(
      () => accepted.push(text),
      (error) => expect(error.exitCode, error.message).toBe(4),
    );
  }
  box.line.restore();
  if (kind.endsWith("after")) await box.app.sync();
}

/** For an error that names a fence, what `recover` says to give. Otherwise the same command, unless its job is done. */
async function nextCommand({ library }: World, step: Step, own: string[], last) {
  const fence = last.error?.details?.fence;
  if (fence) {
    const { fences, unfinished } = await library.fences();
    const pending = [...fences, ...unfinished];
    expect(pending, "what recover lists").toMatchObject([{ id: fence }]);
    return pending[0].command.split(" ").slice(1);
  }
  if (last.words !== own) return step.goesOnAfterRecover ? own : undefined;
  return last.code === 0 || (step.refusal && last.error?.code === step.refusal) ? undefined : own;
}
