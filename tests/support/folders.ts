import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A new empty folder. It goes with the test file's private home. */
export const tempFolder = () => mkdtempSync(join(tmpdir(), "f"));
