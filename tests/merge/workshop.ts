// A team whose root is a repository, with workers in worktrees. The tests do the workers' editing themselves.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { identifySelf } from "../../src/process/identity.ts";
import { Client } from "../../src/team/client.ts";
import { Context } from "../../src/team/context.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { actor, DEAF, testTeam } from "../support/team.ts";

/** A worker that has ended, and so is doing nothing in its worktree. */
export const ENDED = ["true"];

/** Holds each run of a check until the test writes `go` among its notes. */
export const HELD = 'touch "$NOTES/held"; until [ -e "$NOTES/go" ]; do sleep 0.02; done';

/** `settings` are the user's own. A check can use `$NOTES`, a folder of the test's, and each of its runs is counted. */
export async function workshop(settings = {}, files = {}) {
  const { sandbox, lead: placed } = await testTeam();
  const root = makeRepository(join(tempFolder(), "my 'äpp'"));
  git(root, "config", "user.name", "Pat");
  git(root, "config", "user.email", "pat@example.invalid");
  if (Object.keys(files).length > 0) commit(root, files);
  const notes = tempFolder();
  const env = { XDG_CONFIG_HOME: notes, NOTES: notes, ROOT: root };
  const lead = actor(sandbox, placed.address, { cwd: root, env });
  const configure = ({ check, ...rest }) =>
    writeFiles(notes, {
      "herdr-intercom/config.json": { ...rest, ...(check && { check: `echo >>"$NOTES/runs"; ${check}` }) },
    });
  configure(settings);

  const client = (options = {}) => new Client(currentRuntime({ env: lead.env, cwd: root }), options);
  return {
    sandbox,
    lead,
    root,
    notes,
    configure,
    /** Another terminal, for this team or for one at another root. */
    terminal: async (cwd = root) =>
      actor(sandbox, (await sandbox.openTerminal({ tab: "other" })).address, { cwd, env }),
    tip: (branch = "main") => git(root, "rev-parse", `refs/heads/${branch}`),
    runs: () => (existsSync(join(notes, "runs")) ? readFileSync(join(notes, "runs"), "utf8").length : 0),
    merge: async (names, options = {}) => (await lead.library.merge({ names: [names].flat(), ...options })).workers,
    refusal: (names, options = {}) => failureOf(lead.library.merge({ names: [names].flat(), ...options })),
    mailTo: async (name) =>
      (await lead.library.history({ with: name })).messages.filter(({ kind }) => kind === "message"),
    /** Starts a worker, and commits these files in its worktree. */
    async worker(name, work, { argv = DEAF, by = lead, ...request } = {}) {
      const { id, worktree } = await by.library.startWorker({ name, worktree: true, argv, ...request });
      if (argv === ENDED) await by.library.wait({ names: [name] });
      return { id, ...worktree, head: work ? commit(worktree.path, work) : worktree.base };
    },
    /** The caller closes it. */
    agentClient: () => client({ agent: { process: identifySelf(currentRuntime()), conversation: () => "c1" } }),
    async context() {
      const context = await Context.open(client());
      onTestFinished(() => {
        context.disconnect();
        return context.client.close();
      });
      return context;
    },
  };
}

export const failureOf = (promise) =>
  promise.then(
    (result) => Promise.reject(new Error(`It succeeded: ${JSON.stringify(result)}`)),
    (error) => error,
  );

export const read = (folder, path) => readFileSync(join(folder, path), "utf8");
