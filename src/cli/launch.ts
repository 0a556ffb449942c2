// A worker's first program on Windows, which has no `exec`: takes the one-use environment file, then runs the worker.
import { readFileSync, rmSync } from "node:fs";
import spawn from "cross-spawn";

const [file = "", program = "", ...args] = process.argv.slice(2);
const changes: Record<string, string | null> = JSON.parse(readFileSync(file, "utf8"));
rmSync(file);
for (const [name, value] of Object.entries(changes)) {
  if (value === null) delete process.env[name];
  else process.env[name] = value;
}

// Ctrl+C reaches every process of the console, and is the worker's to handle.
process.on("SIGINT", () => undefined);
spawn(program, args, { stdio: "inherit" })
  .on("error", (error) => {
    console.error(`intercom: could not start ${program}: ${error.message}`);
    process.exit(127);
  })
  .on("exit", (code) => process.exit(code ?? 1));
