// A team on a sandbox whose agents are real Pi programs.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFailed } from "vitest";
import { packagePath } from "../../src/base/package.ts";
import { tempFolder } from "../support/folders.ts";
import { call, type Script, startModel } from "../support/model.ts";
import { chatCompletions } from "../support/model-chat.ts";
import { PI, piEntries, setUpPi } from "../support/pi.ts";
import { testSandbox } from "../support/sandbox.ts";
import { actor } from "../support/team.ts";

export const EXTENSION = packagePath("dist", "pi.js");
export const ESCAPE = "\x1b";

/** Hands off when asked, and otherwise says "ok". */
export const obedient: Script = ({ news }) =>
  news.includes("kind=handoff_request") ? call("intercom_report_handoff", { summary: "all done" }) : undefined;

/** Whether Pi is asking for a compaction's summary, which it does without tools. */
export const isCompaction = ({ tools }) => tools.length === 0;

export async function piTeam(script: Script = obedient, settings = {}) {
  const model = await startModel([chatCompletions], script);
  const sandbox = await testSandbox();
  const home = tempFolder();
  const env = setUpPi(home, model, settings);
  const lead = actor(sandbox, (await sandbox.openTerminal({ tab: "lead" })).address, { env });
  const { library } = lead;
  const screens = new Map();
  onTestFailed(() => console.log(...screens.values(), model.seen.at(-1)?.turns));

  /** Types into a Pi, and watches its screen. */
  function keyboard(terminal) {
    const screen = async () => {
      screens.set(terminal, (await sandbox.screen(terminal)).replace(/\n\s*\n/g, "\n"));
      return screens.get(terminal);
    };
    const shows = (text) => expect.poll(screen).toContain(text);
    const type = (keys) => sandbox.type(terminal, keys);
    // The space dismisses the list of commands, which would take the Enter.
    const enter = (line) => type(`${line} \r`);
    return { terminal, screen, shows, type, enter };
  }

  async function startWorker(name, options = {}) {
    const started = await library.startWorker({ name, agent: "pi", ...options });
    const show = () => library.showWorker({ name });
    const becomes = (state) => expect.poll(async () => (await show()).state).toBe(state);
    const send = async (text) => (await library.send({ to: name, text })).messages[0].id;
    const entries = async () => piEntries((await show()).transcript);
    return { ...keyboard(started.terminal), started, show, becomes, send, entries };
  }

  /** A Pi that a person has started, with the extension unless `args` say otherwise. */
  async function openPi(args = ["-e", EXTENSION], options = {}) {
    // Pi takes no prompt until it lists its extensions, and with an empty one there is always a list.
    const argv = [PI, "-e", otherExtension(""), ...args];
    const { address, pid } = await sandbox.openTerminal({ tab: "pi", argv, env, ...options });
    const pi = { ...keyboard(address), pid };
    await pi.shows("[Extensions]");
    return pi;
  }

  const stateOf = async (id) => (await library.history({ with: id })).messages[0].state;
  const delivered = (id) => expect.poll(() => stateOf(id)).toBe("delivered");
  /** The last conversation that the model saw, once it holds `text`. */
  const sees = async (text, name = undefined) => {
    const last = () => model.seen.findLast((seen) => !isCompaction(seen) && (!name || seen.model === name));
    await expect.poll(() => last()?.text).toContain(text);
    return last();
  };
  return { sandbox, model, home, env, lead, library, keyboard, startWorker, openPi, stateOf, delivered, sees };
}

/** Writes another extension for Pi to load, and gives its path. */
export function otherExtension(body, path = join(tempFolder(), "other.ts")) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `export default function (pi) { ${body} }`);
  return path;
}
