// A team in a git repository, for tests of making worktrees.
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { identifySelf } from "../../src/process/identity.ts";
import { Client } from "../../src/team/client.ts";
import { writeFiles } from "./files.ts";
import { tempFolder } from "./folders.ts";
import { commit, git, makeRepository } from "./git.ts";
import { actor, DEAF, testTeam } from "./team.ts";

/** `config` is the user's own. `marks` is a folder that scripts know as `$MARKS`. */
export async function worktreeTeam(config = {}, env = {}) {
  const { sandbox, lead: plain } = await testTeam();
  const root = makeRepository(sandbox.root);
  const marks = writeFiles(tempFolder(), { "herdr-intercom/config.json": JSON.stringify(config) });
  const lead = actor(sandbox, plain.address, { env: { XDG_CONFIG_HOME: marks, MARKS: marks, ...env } });
  const { library } = lead;
  return {
    sandbox,
    lead,
    library,
    root,
    marks,
    path: `${root}.worktrees/api`,
    start: (name = "api", more = {}, options = {}) =>
      library.startWorker({ name, worktree: true, argv: DEAF, ...more }, options),
    close: (name = "api") => library.closeWorkers({ names: [name], noHandoff: true }),
    resume: async (name = "api") => (await library.resumeWorkers({ names: [name] })).workers[0],
    /** Waits for a script to write a line to that file in `marks`, and returns it. */
    async marked(name) {
      const read = () => (existsSync(join(marks, name)) ? readFileSync(join(marks, name), "utf8") : "");
      await expect.poll(read).toMatch(/\n$/);
      return read().trim();
    },
    /** The client of a coordinator's adapter. */
    agentsClient() {
      const runtime = currentRuntime({ env: lead.env, cwd: root });
      const client = new Client(runtime, { agent: { process: identifySelf(runtime), conversation: () => "c1" } });
      onTestFinished(() => client.close());
      return client;
    },
  };
}

export function writeScript(folder, file, lines) {
  chmodSync(join(writeFiles(folder, { [file]: `#!/bin/sh\n${lines}\n` }), file), 0o755);
}

/** Checkouts stop at `m.bin`, with git's pid in the mark `git`, until the returned function is called. */
export function slowCheckout({ root, marks }) {
  commit(root, { ".gitattributes": "m.bin filter=slow\n", "a.txt": "a\n", "m.bin": "m\n", "z.txt": "z\n" });
  const wait = 'while [ -d "$MARKS" ] && [ ! -e "$MARKS/go" ]; do sleep 0.02; done';
  git(root, "config", "filter.slow.smudge", `echo $PPID > "$MARKS/git"; ${wait}; cat`);
  const release = () => void writeFiles(marks, { go: "" });
  onTestFinished(release);
  return release;
}
