// A team in a repository, with closed workers whose work the tests do themselves.
import { join } from "node:path";
import { workshop } from "../merge/workshop.ts";
import { tempFolder } from "../support/folders.ts";
import { git, makeRepository } from "../support/git.ts";
import { DEAF } from "../support/team.ts";

export async function closingTeam(settings = {}, files = {}) {
  const shop = await workshop(settings, files);
  const { lead, root } = shop;
  const { library } = lead;
  const close = (name) => library.closeWorkers({ names: [name], noHandoff: true });
  return {
    ...shop,
    library,
    close,
    async closed(name, work, request) {
      const worker = await shop.worker(name, work, request);
      await close(name);
      return worker;
    },
    /** A closed worker without a worktree. */
    async plain(name, request = {}) {
      const started = await library.startWorker({ name, argv: DEAF, ...request });
      await close(name);
      return started;
    },
    forget: async ({ id }) => (await library.forgetWorker({ name: id })).worktree,
    branches: () => git(root, "for-each-ref", "--format=%(refname:short)", "refs/heads").split("\n"),
    squash(branch) {
      git(root, "merge", "--squash", branch);
      git(root, "commit", "--message", "Squashed");
    },
    ledger: async () => (await shop.context()).ledger,
  };
}

export const LOCAL_SUBMODULES = ["-c", "protocol.file.allow=always"];

/** Commits a new repository as a submodule. */
export function addSubmodule(root, folder, source = makeRepository(join(tempFolder(), "lib"))) {
  git(root, ...LOCAL_SUBMODULES, "submodule", "add", source, folder);
  git(root, "commit", "--message", "Add a submodule");
  return root;
}

/** Permissions bind root only once it has given up the right to override them. */
export const BOUND_BY_MODES = process.getuid() === 0 ? ["setpriv", "--bounding-set", "-dac_override,-fowner"] : [];
