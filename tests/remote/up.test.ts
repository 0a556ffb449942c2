import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { teamWithMachines } from "../support/machines.ts";
import { DEAF } from "../support/team.ts";

async function team(machines, members) {
  const made = await teamWithMachines(machines, { config: { roles: { deaf: { command: DEAF } } } });
  const workers = members.map((member) => ({ role: "deaf", ...member }));
  const file = join(writeFiles(`${made.root}.team`, { "team.json": JSON.stringify({ workers }) }), "team.json");
  return { ...made, up: () => made.lead.cli("up", file) };
}

describe("up, with workers on another machine", () => {
  test("starts nothing for a file that passes that machine's maxWorkers", async () => {
    const { lead, up } = await team({ box: { maxWorkers: 1 } }, [
      { name: "a", on: "box" },
      { name: "b", on: "box" },
    ]);
    expect((await up()).error).toMatchObject({ code: "not_allowed", hint: expect.stringContaining("machines.box") });
    expect((await lead.ok("status")).workers).toEqual([]);
  });

  test("starts nothing for a file with a base that doesn't exist", async () => {
    const { lead, up } = await team({ box: {} }, [{ name: "a" }, { name: "b", on: "box", worktree: true, base: "no" }]);
    expect((await up()).error.code).toBe("invalid_config");
    expect((await lead.ok("status")).workers).toEqual([]);
  });

  test("takes such a worker as a base", async () => {
    const { lead, up } = await team({ box: {} }, [{ name: "next", worktree: true, base: "api" }]);
    await lead.library.startWorker({ name: "api", on: "box", worktree: true, argv: DEAF });
    expect((await up()).error).toBeUndefined();
  });

  test("starts the others while it is down, and only the rest when given again", async () => {
    const { lead, box, up } = await team({ box: { maxWorkers: 1 } }, [{ name: "a", on: "box" }, { name: "b" }]);
    box.line.cut();
    expect((await up()).error).toBeDefined();
    expect((await lead.ok("status")).workers).toMatchObject([{ name: "b" }]);

    box.line.restore();
    expect([(await up()).error, (await up()).error, box.terminals().length]).toEqual([undefined, undefined, 1]);
  });

  test("asks it before it calls a worker running", async () => {
    const { box, up } = await team({ box: {} }, [{ name: "a", on: "box" }]);
    await up();
    box.line.cut();
    expect((await up()).error).toMatchObject({ code: "machine_unavailable" });

    process.kill(box.terminals()[0].pid, "SIGKILL");
    await expect.poll(() => box.terminals()[0].finished_ms).toBeTruthy();
    box.line.restore();
    expect((await up()).result.workers).toMatchObject([{ action: "start" }]);
  });
});
