import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { conflictOnce, tabsOf } from "../support/layout.ts";
import { testTeam } from "../support/team.ts";

test.each(["open", "close"])(
  "autoOpen does not repeat the edit of a `monitor %s` that met a conflict",
  async (verb) => {
    const { sandbox, lead } = await testTeam({ app: false });
    writeFiles(sandbox.root, { ".intercom/config.json": JSON.stringify({ monitor: { autoOpen: true } }) });
    if (verb === "close") await lead.ok("monitor", "open");
    conflictOnce(sandbox);
    expect(await lead.cli("monitor", verb)).toMatchObject({ code: 5 });
    const before = tabsOf(sandbox);

    const { terminal, warnings } = await lead.ok("worker", "start", "api", "--", "cat");
    expect(tabsOf(sandbox)).toEqual([...before, ["api", terminal]]);
    expect(warnings).toEqual([expect.stringContaining("intercom monitor open")]);
    expect(await lead.ok("monitor", "open")).toMatchObject({ opened: true, stage: "submitted" });
  },
);
