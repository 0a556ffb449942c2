// A team in a repository, with worktree workers whose git the test runs.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { identifySelf } from "../../src/process/identity.ts";
import { Client } from "../../src/team/client.ts";
import { Toolbox } from "../../src/tools/toolbox.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { makeRepository } from "../support/git.ts";
import { DEAF, testTeam } from "../support/team.ts";

export async function workTeam() {
  const { sandbox, lead } = await testTeam();
  const root = makeRepository(sandbox.root);
  return {
    sandbox,
    lead,
    root,
    /** Returns the worktree's path. */
    start: async (name = "api", more = {}) =>
      (await lead.library.startWorker({ name, worktree: true, argv: DEAF, ...more })).worktree.path,
    account: async (name = "api") => (await lead.library.showWorker({ name })).worktree.git,
    /** Makes this process the coordinator's agent. */
    tools() {
      const runtime = currentRuntime({ env: lead.env, cwd: root });
      const client = new Client(runtime, { agent: { process: identifySelf(runtime), conversation: () => "c1" } });
      const toolbox = new Toolbox(client, "coordinator");
      onTestFinished(() => toolbox.finish({ cancelCloses: true }).then(() => client.close()));
      const use = async (name, input = {}) => {
        const result = await toolbox.call(`intercom_${name}`, input);
        result.settle(true);
        return result.text;
      };
      return { client, use };
    },
  };
}

/** A `PATH` whose git first runs this shell line, in which `$3` is the subcommand. */
export function pathWithGit(line) {
  const script = `#!/bin/sh\n${line}\nexec ${findProgram(currentRuntime(), "git")} "$@"\n`;
  const folder = writeFiles(tempFolder(), { git: script });
  chmodSync(join(folder, "git"), 0o755);
  return `${folder}:${process.env.PATH}`;
}
