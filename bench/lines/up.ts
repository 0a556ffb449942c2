import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { interleave, type Result } from "../support/results.ts";
import type { Stage } from "../support/stage.ts";

const AGENTS = 20;
const APP_GRACE_MS = 1000;

export async function up(stage: Stage): Promise<Result[]> {
  const [program, marks, file] = [stage.path("agent"), stage.path("marks"), stage.path("team.json")];
  // It stands in for an agent. Its dialog ends the start's wait for it.
  const script = `#!/bin/sh\n: >'${marks}'/$$\nprintf '\\033]7501;state=blocked\\007'\nexec cat\n`;
  writeFileSync(program, script, { mode: 0o755 });
  stage.configure({ agents: { pi: { program } } });
  const workers = Array.from({ length: AGENTS }, (_, index) => ({ name: `w${index}`, agent: "pi" }));
  writeFileSync(file, JSON.stringify({ monitor: false, workers }));

  await stage.sandbox.app.sync();
  const actor = await stage.actor();
  const withMarks = (take: () => Promise<number>): Promise<number> => {
    mkdirSync(marks);
    return take().finally(() => rmSync(marks, { recursive: true }));
  };
  const { library, bare } = await interleave(
    { rounds: 5, warmUp: 1 },
    {
      library: () => withMarks(() => actor("up", file, marks, AGENTS)),
      bare: () => withMarks(() => actor("bareUp", program, marks, AGENTS)),
    },
  );
  return [
    {
      work: "`up`, until 20 agents have begun",
      unit: "ms",
      samples: library,
      baseline: { name: "`terminal.run`", samples: bare },
      target: { text: "≤ 1.5× + 1 s", holds: (median, baseline) => median <= 1.5 * baseline + APP_GRACE_MS },
    },
  ];
}
