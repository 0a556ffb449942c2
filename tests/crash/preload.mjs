// Loaded into the command under test with `node --import`, so that the product needs no crash hooks.
// It lists each local write and git call in the file `trace`, dies at the one that `die` names, and marks its
// connections to core.
import { ChildProcess } from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { Socket } from "node:net";
import { basename } from "node:path";
import { DatabaseSync } from "node:sqlite";

const { trace, die, mark } = Object.fromEntries(new URL(import.meta.url).searchParams);
const counts = {};

/** Returns what to call once the write is done. */
function begin(kind) {
  counts[kind] = (counts[kind] ?? 0) + 1;
  const name = `${kind} ${counts[kind]}`;
  fs.appendFileSync(trace, `${name}\n`);
  const dieIf = (side) => die === `${side} ${name}` && process.kill(process.pid, "SIGKILL");
  dieIf("before");
  return () => dieIf("after");
}

function watched(database, sql, run) {
  const writes = database.isTransaction ? /^\s*(COMMIT|END)\b/i : /^\s*(INSERT|UPDATE|DELETE|VACUUM|.*wal_checkpoint)/i;
  const end = writes.test(sql) ? begin("ledger write") : undefined;
  const result = run();
  end?.();
  return result;
}

const { exec, prepare } = DatabaseSync.prototype;
DatabaseSync.prototype.exec = function (sql) {
  return watched(this, sql, () => exec.call(this, sql));
};
DatabaseSync.prototype.prepare = function (sql) {
  const statement = prepare.call(this, sql);
  for (const name of ["run", "get", "all"]) {
    const method = statement[name].bind(statement);
    statement[name] = (...values) => watched(this, sql, () => method(...values));
  }
  return statement;
};

const { rm } = fs.promises;
fs.promises.rm = async (...args) => {
  const end = begin("file deletion");
  await rm(...args);
  end();
};
syncBuiltinESMExports();

// Every way to start a program without blocking comes here. A call ends when git does, before its caller hears of it.
const { spawn } = ChildProcess.prototype;
ChildProcess.prototype.spawn = function (options) {
  if (basename(options.file) !== "git") return spawn.call(this, options);
  const [, ...args] = options.args;
  const command = args.find((arg, index) => !arg.startsWith("-") && !/^-[cC]$/.test(args[index - 1]));
  const name = command === "worktree" ? `worktree ${args[args.indexOf(command) + 1]}` : command;
  this.prependOnceListener("exit", begin(`git ${name}`));
  const result = spawn.call(this, options);
  if (command === "update-ref" && args.includes("--stdin")) watchLastInput(this.stdin);
  return result;
};

/** The end of its input makes git commit a transaction. It then goes on, whether or not its caller lives. */
function watchLastInput(stdin) {
  const end = stdin.end.bind(stdin);
  stdin.end = (...args) => {
    const done = begin("git transaction");
    end(...args);
    done();
    return stdin;
  };
}

// Workers and the monitor call core too. A call without an id gets no answer, so the client never notices the mark.
const marked = new WeakSet();
const { write } = Socket.prototype;
Socket.prototype.write = function (data, ...rest) {
  if (marked.has(this) || !String(data).includes('"method":"hello"')) return write.call(this, data, ...rest);
  marked.add(this);
  return write.call(this, `${JSON.stringify({ method: "hello", params: { calls_you: mark } })}\n${data}`, ...rest);
};
