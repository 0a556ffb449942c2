import { chmodSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "./files.ts";
import { tempFolder } from "./folders.ts";

/** Reports a dialog, which ends a start's wait for its agent at once, and then idles. */
const SCRIPT = "#!/bin/sh\nprintf '\\033]7501;state=blocked\\033\\\\'\nexec cat\n";

/** The variables of a private home whose configuration runs a script in place of Pi. */
export function homeWithIdleAgent(config = {}) {
  const HOME = writeFiles(tempFolder(), { agent: SCRIPT });
  chmodSync(join(HOME, "agent"), 0o755);
  writeFiles(HOME, { ".config/herdr-intercom/config.json": { agents: { pi: { program: "~/agent" } }, ...config } });
  return { HOME, XDG_CONFIG_HOME: join(HOME, ".config") };
}
