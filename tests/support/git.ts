import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { writeFiles } from "./files.ts";
import { tempFolder } from "./folders.ts";

const IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];

export const git = (folder: string, ...args: string[]) =>
  execFileSync("git", ["-C", folder, ...IDENTITY, ...args], { encoding: "utf8", stdio: "pipe" }).trim();

/** Commits these files with whatever else has changed, and returns the commit. */
export function commit(folder: string, files: Record<string, string> = {}) {
  git(writeFiles(folder, files), "add", "--all");
  git(folder, "commit", "--allow-empty", "--message", "Change");
  return git(folder, "rev-parse", "HEAD");
}

/** A repository on branch `main` with one commit, which ignores `.env`. */
export function makeRepository(folder = join(tempFolder(), "app")) {
  git(writeFiles(folder, { ".gitignore": ".env\n", "src/a.txt": "a\n" }), "init", "--initial-branch=main");
  commit(folder);
  return folder;
}
