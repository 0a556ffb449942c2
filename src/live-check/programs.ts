// The two programs of the check. Each runs while a file of its own exists, so ending one needs no call to core.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { packagePath } from "../base/package.ts";
import type { Trial } from "./trial.ts";

export const HANDOFF = "The live check's worker has nothing to hand over.";

const SCRIPTS = {
  worker: `
    import { existsSync, writeFileSync } from "node:fs";
    const [, self, library] = process.argv;
    writeFileSync(self + ".pid", String(process.pid));
    console.log("This worker belongs to Intercom's live check, which closes it in a moment.");
    const stop = new AbortController();
    for (const signal of ["SIGHUP", "SIGTERM"]) process.on(signal, () => stop.abort());
    setInterval(() => existsSync(self) || stop.abort(), 100).unref();
    const intercom = (await import(library)).createIntercom();
    try {
      for (;;) {
        const { messages } = await intercom.inbox({ wait: true }, { signal: stop.signal });
        if (messages.some(({ kind }) => kind === "handoff_request")) {
          await intercom.handoff({ summary: ${JSON.stringify(HANDOFF)} });
        }
      }
    } catch (error) {
      if (!stop.signal.aborted) throw error;
    } finally {
      await intercom.close();
    }`,
  child: `
    import { existsSync } from "node:fs";
    setInterval(() => existsSync(process.argv[1]) || process.exit(), 100);`,
};

type Program = keyof typeof SCRIPTS;

/** Writes the program's file, and returns the argv that runs it. */
export function writeProgram(trial: Trial, program: Program): string[] {
  const file = fileOf(trial, program);
  writeFileSync(file, SCRIPTS[program]);
  return [trial.client.runtime.execPath, file, pathToFileURL(packagePath("dist", "index.js")).href];
}

/** The program ends by itself a moment later. */
export function dismissProgram(trial: Trial, program: Program): void {
  rmSync(fileOf(trial, program), { force: true });
}

/** The pid that the worker has seen as its own. Undefined until it has written that down. */
export function workersOwnPid(trial: Trial): number | undefined {
  const file = `${fileOf(trial, "worker")}.pid`;
  return (existsSync(file) && Number(readFileSync(file, "utf8"))) || undefined;
}

function fileOf({ folder }: Trial, program: Program): string {
  return join(folder, `${program}.mjs`);
}
