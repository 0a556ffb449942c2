// Merge drivers and filters are programs of the user's that a `.gitattributes` file chooses. A worker can write that
// file, and also the program if it is a script in the repository. It would then run outside the worker's sandbox.
import type { Runtime } from "../base/runtime.ts";
import { shellWord } from "../base/shell-word.ts";
import { type UserSettings, withSettings } from "./merge-settings.ts";

/** Git's own merge of text. `merge-file` exits with the number of conflicts, and git takes a high one for a crash. */
const PLAIN_DRIVER = "git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B || exit 1";

/** These run no code from the folder that they are started in, and some need that to be the worktree. */
const STORAGE_FILTER = /^"?(\S*\/)?git[- ](lfs|crypt|annex)\b/;

/**
 * Git's own merge takes the place of each driver. Filters must stay on, or a file that should be encrypted would be
 * committed as it is. They are started in `top`, the user's own checkout, so that they find the user's scripts.
 */
export function withSafeDrivers(runtime: Runtime, top: string, settings: UserSettings): Runtime {
  const safe = [...settings].flatMap(([key, command]) => {
    if (/^merge\..+\.driver$/.test(key)) return [[key, PLAIN_DRIVER]];
    if (!/^filter\..+\.(clean|smudge|process)$/.test(key) || !command || STORAGE_FILTER.test(command)) return [];
    const folder = key.endsWith(".process") ? top : top.replaceAll("%", "%%");
    return [[key, `cd ${shellWord(folder)} || exit 1; ${command}`]];
  });
  return withSettings(runtime, Object.fromEntries(safe));
}
