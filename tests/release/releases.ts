import { join } from "node:path";
import { packagePath } from "../../src/base/package.ts";
import { tempFolder } from "../support/folders.ts";
import { git } from "../support/git.ts";
import { type NodeUnderTest, packTarball, run } from "./install.ts";

/** Every released commit, oldest first. The upgrade from each one is tested, so add a commit when it is released. */
export const RELEASES = ["4ee0ef4d63375aa3b1761893bc4d5f633ab27e76"];

/** Builds a commit of this repository with its own lock file and build script, and gives its tarball. */
export async function packRelease({ env }: NodeUnderTest, commit: string) {
  assertInHistory(commit);
  const [archive, checkout] = [join(tempFolder(), "source.tar"), tempFolder()];
  git(packagePath(), "archive", "--output", archive, commit);
  await run(checkout, env, ["tar", "-xf", archive]);
  await run(checkout, env, ["npm", "ci", "--prefer-offline", "--no-audit", "--no-fund"]);
  return packTarball(checkout, env);
}

function assertInHistory(commit: string) {
  try {
    git(packagePath(), "cat-file", "-e", `${commit}^{commit}`);
  } catch (cause) {
    throw new Error(
      `The upgrade test builds the released commit ${commit}, but git can't find it in this checkout. ` +
        "Use a full clone. In a shallow one, run `git fetch --unshallow`.",
      { cause },
    );
  }
}
