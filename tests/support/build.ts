import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

/** Tests run the shipped programs in `dist/`, so each run bundles them first. */
export default function bundle() {
  execFileSync(process.execPath, [fileURLToPath(new URL("../../scripts/bundle.ts", import.meta.url))], {
    stdio: "inherit",
  });
}
