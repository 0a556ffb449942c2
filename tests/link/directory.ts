import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** A listener directory that processes can share: one empty file a row. */
export function folderDirectory(folder) {
  mkdirSync(folder, { recursive: true });
  const nameOf = (row) => Buffer.from(JSON.stringify(row)).toString("base64url");
  const rows = () => readdirSync(folder).map((name) => JSON.parse(Buffer.from(name, "base64url").toString()));
  const paths = (chosen) => [...new Set(chosen.map(([path]) => path))];
  return {
    add: (path, topic) => writeFileSync(join(folder, nameOf([path, topic])), ""),
    remove(path, topic) {
      for (const row of rows()) {
        if (row[0] === path && (topic ?? row[1]) === row[1]) rmSync(join(folder, nameOf(row)), { force: true });
      }
    },
    find: (topics) => paths(rows().filter(([, topic]) => topics.includes(topic))),
    all: () => paths(rows()),
  };
}
