import { appendFileSync, statSync, writeFileSync } from "node:fs";
import { piConversation } from "../../src/hosts/pi/conversation.ts";
import { atMostTimes, interleave, type Result, type Target, timed } from "../support/results.ts";
import { type Actor, Stage } from "../support/stage.ts";

interface Team {
  readonly stage: Stage;
  readonly lead: Actor;
  readonly reader: Actor;
  readonly transcript: { readonly path: string; readonly handoffAt: number };
}

/** The most that one `inbox` takes. */
const INBOX_MESSAGES = 1000;

/** "Independent of history", with room for noise. */
const FLAT = atMostTimes(1.5);

/** A team of ten times the usual size, beside a usual one. */
export async function scale(stage: Stage): Promise<Result[]> {
  const largeStage = await Stage.open();
  try {
    const usual = await build(stage, { workers: 20, messages: 100, transcriptMb: 1 });
    const large = await build(largeStage, { workers: 200, messages: 100_000, transcriptMb: 200 });
    const compare = async (work: string, name: string, take: Take, target?: Target): Promise<Result> => {
      const { samples, small } = await interleave(
        { rounds: 100, warmUp: 20 },
        { samples: (round) => take(large, round), small: (round) => take(usual, round) },
      );
      return { work, unit: "ms", samples, baseline: { name, samples: small }, target };
    };
    const results = [
      await compare("`status`, 200 workers, 100,000 messages", "20 workers", status, atMostTimes(10)),
      await compare("`send`, 100,000 stored", "100 stored", send, FLAT),
      await compare("`inbox`, 100,000 stored", "100 stored", inbox, FLAT),
      await compare("Transcript checks, 200 MB", "1 MB", checkAtClose, FLAT),
    ];
    padDocument(largeStage);
    return [
      ...results,
      await compare("`status`, 200 workers, 1 MiB layout", "20 workers", status),
      await compare("Rename, 200 workers, 1 MiB layout", "20 workers", rename),
    ];
  } finally {
    await largeStage.close();
  }
}

type Take = (team: Team, round: number) => Promise<number>;

const status: Take = ({ lead }) => lead("status");
const rename: Take = ({ lead }, round) => lead("rename", "w7", `title ${round}`);
const send: Take = ({ lead, reader }) => lead("send", "reader", 1).finally(() => reader("inbox"));
const inbox: Take = ({ lead, reader }) => lead("send", "reader", 1).then(() => reader("inbox"));

/** What a close reads: the header, and what was written since the handoff. */
const checkAtClose: Take = ({ transcript: { path, handoffAt } }) =>
  timed(() => {
    const conversation = { id: "bench", transcript: path };
    const isOurs = piConversation.verify(conversation).kind === "ours";
    const proven = isOurs && piConversation.handoffSince(conversation, handoffAt, "h1").resultSaved;
    if (!proven) throw new Error(`${path} failed its checks.`);
  });

async function build(stage: Stage, size: { workers: number; messages: number; transcriptMb: number }): Promise<Team> {
  await stage.addWorkers(size.workers - 1);
  const [reader, lead] = [await stage.actor("reader"), await stage.actor()];
  stage.sandbox.app.pause();
  // Another process makes the history, so that both teams' code is equally warm.
  const writer = await stage.actor();
  for (let stored = 0; stored < size.messages; stored += INBOX_MESSAGES) {
    await writer("send", "reader", Math.min(INBOX_MESSAGES, size.messages));
    await reader("inbox");
  }
  const path = stage.path("transcript.jsonl");
  const entry = `${JSON.stringify({ type: "message", text: "x".repeat(971) })}\n`;
  writeFileSync(path, `${JSON.stringify({ type: "session", id: "bench" })}\n`);
  for (let written = 0; written < size.transcriptMb; written++) appendFileSync(path, entry.repeat(1000));
  const handoffAt = statSync(path).size;
  appendFileSync(path, `${JSON.stringify({ type: "message", message: { role: "toolResult", content: "h1" } })}\n`);
  return { stage, lead, reader, transcript: { path, handoffAt } };
}

/** Fills the layout to just under core's limit with small objects, as a mod's state would. */
function padDocument({ sandbox }: Stage): void {
  const item = { id: "0123456789", label: "an item of some mod", weight: 0.5 };
  const room = 1024 * 1024 - 4096 - sandbox.documentText().length;
  const padding = Array.from({ length: Math.floor(room / (JSON.stringify(item).length + 1)) }, () => item);
  sandbox.setDocument({ ...sandbox.document<object>(), padding });
}
