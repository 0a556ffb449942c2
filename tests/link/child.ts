// A process on the link: `listen` prints each signal as a line, `signal` sends one and closes, `forget` never closes.
import { join } from "node:path";
import { currentRuntime } from "../../src/base/runtime.ts";
import { Link } from "../../src/link/link.ts";
import { folderDirectory } from "./directory.ts";

const [mode, state, topic] = process.argv.slice(2);
const link = new Link(currentRuntime(), state, folderDirectory(join(state, "rows")));

if (mode === "listen") {
  await link.listen([topic], (signal) => console.log(JSON.stringify(signal)));
  console.log('"ready"');
  process.stdin.resume();
} else {
  link.signal([topic], { type: "wake" });
  if (mode === "signal") await link.close();
  else await link.listen(["other"], () => {});
  console.log(JSON.stringify({ loadedHttp: process.moduleLoadList.includes("NativeModule http") }));
}
