import { CoreError } from "./errors.ts";
import type { Terminal } from "./terminal.ts";
import { delay } from "./timing.ts";

const HUMAN_QUIET_MS = 3000;
const PASTE_GAP_MS = 200;

const KEYS = new Map(
  Object.entries({
    enter: "\r",
    esc: "\x1b",
    tab: "\t",
    "shift+tab": "\x1b[Z",
    space: " ",
    backspace: "\x7f",
    delete: "\x1b[3~",
    up: "\x1b[A",
    down: "\x1b[B",
    right: "\x1b[C",
    left: "\x1b[D",
    home: "\x1b[H",
    end: "\x1b[F",
    pageup: "\x1b[5~",
    pagedown: "\x1b[6~",
  }),
);
const FUNCTION_KEYS = ["OP", "OQ", "OR", "OS", "[15~", "[17~", "[18~", "[19~", "[20~", "[21~", "[23~", "[24~"];

/** The bytes of a key such as `enter`, `ctrl+c`, `alt+x`, `f5` or `a`. */
export function keyBytes(name: string): string {
  const known = KEYS.get(name) ?? ([...name].length === 1 ? name : undefined);
  if (known !== undefined) return known;
  if (/^ctrl\+[a-z[\\\]]$/.test(name)) return String.fromCharCode(name.charCodeAt(5) & 0x1f);
  if (name.startsWith("alt+")) return `\x1b${keyBytes(name.slice(4))}`;
  if (/^f([1-9]|1[0-2])$/.test(name)) return `\x1b${FUNCTION_KEYS[Number(name.slice(1)) - 1]}`;
  throw new CoreError("invalid_params", `unknown key ${JSON.stringify(name)}`);
}

/** Runs after earlier input, once no person has typed for a while. */
export function queueInput<T>(terminal: Terminal, type: () => Promise<T>): Promise<T> {
  const turn = terminal.inputQueue.then(async () => {
    while (terminal.live && Date.now() - terminal.lastHumanKeyMs < HUMAN_QUIET_MS) await delay(50);
    return type();
  });
  terminal.inputQueue = Promise.allSettled([turn]);
  return turn;
}

export async function pasteAndSubmit(terminal: Terminal, text: string): Promise<void> {
  const body = text.replaceAll("\x1b[201~", "");
  terminal.write(terminal.screen.acceptsPaste ? `\x1b[200~${body}\x1b[201~` : body);
  await delay(PASTE_GAP_MS);
  terminal.write("\r");
}
