import { expect, onTestFailed } from "vitest";
import { CLI } from "./team.ts";

/** Runs the command line in a terminal of its own, as a person does. The terminal stays when the command has ended. */
export async function inTerminal(sandbox, args, options = {}) {
  const argv = ["sh", "-c", '"$@"; echo "exit $?"; exec cat', "sh", process.execPath, CLI, ...args];
  const { address } = await sandbox.openTerminal({ argv, size: { cols: 120, rows: 30 }, ...options });
  return watchTerminal(sandbox, address);
}

export function watchTerminal(sandbox, address) {
  let last = "";
  onTestFailed(() => console.log(last));
  const screen = async () => {
    last = await sandbox.screen(address);
    return last;
  };
  const shows = (text) => expect.poll(screen).toMatch(text);
  return {
    address,
    screen,
    shows,
    /** Types, and waits for what that should bring. */
    async press(keys, text = /./) {
      sandbox.type(address, keys);
      await shows(text);
    },
    status: () => sandbox.terminal(address).status,
  };
}
