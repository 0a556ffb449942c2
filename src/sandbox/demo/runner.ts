import { spawn } from "node:child_process";
import { once } from "node:events";
import { devNull } from "node:os";
import { text } from "node:stream/consumers";
import { styleText } from "node:util";
import wrapAnsi from "wrap-ansi";
import { cancelled, type ErrorReport, IntercomError } from "../../base/errors.ts";
import { cliScript } from "../../base/package.ts";
import type { Runtime } from "../../base/runtime.ts";
import { shellWord } from "../../base/shell-word.ts";
import { pause, pollUntil } from "../../base/wait.ts";
import { createIntercom, type Intercom } from "../../index.ts";
import { pathWithIntercom, privatePath } from "../paths.ts";
import type { Sandbox } from "../types.ts";
import { drawWindow, FRAME_COLUMNS } from "./picture.ts";

const INDENT = "   ";
const MONITOR_ROWS = 7;
const STEADY_MS = 150;
const DRAW_WAIT_MS = 20_000;

/** Where the demo's text is written. If there is none, the commands run with `--json`. */
export interface DemoOutput {
  readonly columns: number | undefined;
  readonly colour: boolean;
  write(text: string): Promise<void>;
}

export interface DemoStep {
  readonly command: readonly string[];
  readonly exitCode: number;
  readonly result?: unknown;
  readonly error?: ErrorReport;
}

interface RunnerOptions {
  readonly sandbox: Sandbox;
  readonly runtime: Runtime;
  readonly coordinator: string;
  readonly output: DemoOutput | undefined;
  readonly signal: AbortSignal;
}

/** Runs commands as if from the coordinator's terminal, and prints their output. */
export class DemoRunner {
  readonly steps: DemoStep[] = [];
  /** As it would be in the coordinator's terminal. */
  readonly runtime: Runtime;
  readonly #options: RunnerOptions;
  readonly #env: Record<string, string>;
  readonly #columns: number;
  #headings = 0;

  constructor(options: RunnerOptions) {
    const { sandbox, runtime, coordinator, output } = options;
    this.#options = options;
    this.#columns = Math.min(Math.max(output?.columns || 90, 40), 100) - INDENT.length;
    this.#env = {
      ...sandbox.environment(coordinator),
      PATH: pathWithIntercom(sandbox, runtime),
      // The user's own configuration would change what the demo does, and their git's might ask for a signing key.
      XDG_CONFIG_HOME: privatePath(sandbox, "config"),
      GIT_CONFIG_GLOBAL: devNull,
      GIT_CONFIG_NOSYSTEM: "1",
    };
    this.runtime = { ...runtime, env: this.#env, cwd: sandbox.root };
  }

  async say(words: string): Promise<void> {
    await this.#options.output?.write(words);
  }

  heading(title: string): Promise<void> {
    return this.say(this.#paint("bold", `\n${++this.#headings}. ${title}`));
  }

  note(words: string): Promise<void> {
    return this.#show(this.#paint("dim", `# ${words}`));
  }

  /** For a command that is not Intercom's. */
  async showOutput(command: string, printed: string): Promise<void> {
    await this.#show(this.#paint("cyan", `$ ${command}`));
    await this.#show(printed.trimEnd());
  }

  /** Any exit code but the expected one ends the demo. */
  async run(command: readonly string[], expected = 0): Promise<void> {
    await this.#show(this.#paint("cyan", `$ intercom ${command.map(shellWord).join(" ")}`));
    const { exitCode, stdout, stderr } = await this.#execute(command);
    // Progress goes to standard error, and comes before the result.
    const printed = (stderr + stdout).trimEnd();
    if (exitCode !== expected) {
      const message = `In the demo, \`intercom ${command.join(" ")}\` ended with ${exitCode}, not ${expected}: ${printed}`;
      throw new IntercomError("internal", message, { hint: "This is a bug in Intercom: please report it." });
    }
    const { result, error } = this.#options.output ? { result: undefined, error: undefined } : JSON.parse(stdout);
    this.steps.push({ command, exitCode, result, error });
    await this.#show(exitCode === 0 ? printed : this.#paint("yellow", `${printed}\n(exit code ${exitCode})`));
  }

  /** Draws the layout with each pane's real screen. If the monitor is open, it first waits for it to show `awaited`. */
  async drawWindow(awaited = ""): Promise<void> {
    const { sandbox, coordinator, output } = this.#options;
    if (!output) return;
    const { spaces, members } = await this.#ask((intercom) => intercom.layout());
    const tabs = spaces.flatMap((space) => space.tabs);
    const panes = [];
    for (const address of tabs[0]?.terminals ?? []) {
      const screen = await (address === coordinator ? sandbox.screen(address) : this.#fittedScreen(address, awaited));
      panes.push({ label: `${address} ${members[address] ?? ""}`, screen });
    }
    const paint = {
      frame: (part: string): string => this.#paint("dim", part),
      selected: (part: string): string => this.#paint("bold", part),
    };
    const names = tabs.map(({ name }) => name);
    await this.#show(drawWindow(names, panes, this.#columns, paint).join("\n"));
  }

  /** Starts a terminal as the worker itself would with `hc run`, and returns its address. */
  async startChildOf(name: string, argv: readonly string[]): Promise<string> {
    const { terminal } = await this.#ask((intercom) => intercom.showWorker({ name }));
    return (await this.#options.sandbox.openTerminal({ argv, parent: terminal ?? undefined, place: false })).address;
  }

  /** Gives a terminal the size of its pane in the picture, as the app would, and lets it finish drawing. */
  async #fittedScreen(address: string, awaited: string): Promise<string> {
    const { sandbox, signal } = this.#options;
    sandbox.resize(address, this.#columns - FRAME_COLUMNS, MONITOR_ROWS);
    const steady = async (): Promise<string | undefined> => {
      const screen = await sandbox.screen(address);
      await pause(STEADY_MS, signal);
      return screen.includes(awaited) && screen === (await sandbox.screen(address)) ? screen : undefined;
    };
    return (await pollUntil(steady, DRAW_WAIT_MS, signal)) ?? sandbox.screen(address);
  }

  async #execute(command: readonly string[]): Promise<{ exitCode: number; stdout: string; stderr: string }> {
    const { sandbox, runtime, output, signal } = this.#options;
    if (signal.aborted) throw cancelled();
    const args = [cliScript(), ...(output ? [] : ["--json"]), ...command];
    const child = spawn(runtime.execPath, args, { cwd: sandbox.root, env: this.#env, signal, killSignal: "SIGKILL" });
    const [[exitCode], stdout, stderr] = await Promise.all([
      once(child, "exit"),
      text(child.stdout),
      text(child.stderr),
    ]);
    if (signal.aborted) throw cancelled();
    return { exitCode, stdout, stderr };
  }

  async #ask<T>(question: (intercom: Intercom) => Promise<T>): Promise<T> {
    const intercom = createIntercom({ env: this.#env, cwd: this.#options.sandbox.root });
    return question(intercom).finally(intercom.close);
  }

  #show(lines: string): Promise<void> {
    const wrapped = lines.split("\n").map((line) => wrapAnsi(line, this.#columns, { trim: !line.startsWith(" ") }));
    return this.say(wrapped.join("\n").replace(/^/gm, INDENT));
  }

  #paint(style: "bold" | "dim" | "cyan" | "yellow", words: string): string {
    return this.#options.output?.colour ? styleText(style, words, { validateStream: false }) : words;
  }
}
