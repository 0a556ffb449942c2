// The project's own Pi, offline, with a home of its own and a scripted model.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { packagePath } from "../../src/base/package.ts";
import { MODEL_NAMES, type Model } from "./model.ts";

const BIN = packagePath("node_modules", ".bin");

export const PI = join(BIN, "pi");

/** A PATH on which Pi is found. */
export const PI_PATH = `${BIN}${delimiter}${process.env.PATH}`;

/** The options of a test that runs Pi in a file of tests that don't. vitest.config.ts says why it gets a second try. */
export const WITH_REAL_AGENT = { retry: 1 };

/** Sets Pi up in `home` to use `model`, and gives the variables that it needs. Any model of `mock/` is that one. */
export function setUpPi(home: string, model: Model, settings: object = {}) {
  const folder = join(home, ".pi", "agent");
  const models = MODEL_NAMES.map((id) => ({ id, contextWindow: 128_000 }));
  const mock = { baseUrl: `${model.url}/v1`, api: "openai-completions", apiKey: "none", models };
  const defaults = { defaultProvider: "mock", defaultModel: "m", compaction: { keepRecentTokens: 1 } };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "models.json"), JSON.stringify({ providers: { mock } }));
  writeFileSync(join(folder, "settings.json"), JSON.stringify({ ...defaults, ...settings }));
  return { HOME: home, PATH: PI_PATH, PI_OFFLINE: "1" };
}

/** The transcripts that Pi has written in `home`, oldest first. */
export function piTranscripts(home: string) {
  const folder = join(home, ".pi", "agent", "sessions");
  const files = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  return files
    .filter((file) => file.endsWith(".jsonl"))
    .sort()
    .map((file) => join(folder, file));
}

/** The complete entries of a transcript. */
export const piEntries = (path: string) =>
  readFileSync(path, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
