// Loaded into the command under test with `node --import`, so that the product needs no crash hooks.
// It lists each local write in the file `trace`, dies at the write that `die` names, and marks its connections to core.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { Socket } from "node:net";
import { DatabaseSync } from "node:sqlite";

const { trace, die, mark } = Object.fromEntries(new URL(import.meta.url).searchParams);
const counts = { "ledger write": 0, "file deletion": 0 };

/** Returns what to call once the write is done. */
function begin(kind) {
  const name = `${kind} ${++counts[kind]}`;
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

// Workers and the monitor call core too. A call without an id gets no answer, so the client never notices the mark.
const marked = new WeakSet();
const { write } = Socket.prototype;
Socket.prototype.write = function (data, ...rest) {
  if (marked.has(this) || !String(data).includes('"method":"hello"')) return write.call(this, data, ...rest);
  marked.add(this);
  return write.call(this, `${JSON.stringify({ method: "hello", params: { calls_you: mark } })}\n${data}`, ...rest);
};
