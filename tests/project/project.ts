// A repository with configuration files, a home and a ledger of its own, and no core.
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { makeRepository } from "../support/git.ts";
import { trustProject } from "../support/trust.ts";

export function testProject({ user, project, root = makeRepository(), env: extra = {}, ...rest } = {}) {
  const home = tempFolder();
  const env = { ...process.env, XDG_CONFIG_HOME: home, INTERCOM_STATE_DIR: join(home, "state"), ...extra };
  const configure = (settings) => void writeFiles(root, { ".intercom/config.json": settings });
  if (user) writeFiles(home, { "herdr-intercom/config.json": user });
  if (project) configure(project);
  const runtime = currentRuntime({ env });
  const ledger = new Ledger(env.INTERCOM_STATE_DIR, runtime);
  onTestFinished(() => ledger.close());
  const { signal, onProgress } = rest;
  const scope = { runtime, ledger, team: { root }, signal, client: { options: { onProgress } } };
  return { root, home, env, scope, configure, trust: () => trustProject(root, env) };
}
