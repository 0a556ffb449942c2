// Runs Intercom on another machine, through core's `machine.exec`, and reads its reply.

import * as z from "zod/mini";
import { hasCode, IntercomError, messageOf } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { type Hint, hint, step } from "../base/next-step.ts";
import { packageVersion } from "../base/package.ts";
import { printableLine, shorten } from "../base/text.ts";
import type { Config } from "../config/config.ts";
import type { MachineFile } from "../config/config-schema.ts";
import type { CoreConnection, Queryable } from "../core-client/connection.ts";
import { connectCore } from "../core-client/connection.ts";
import { quoted, refusalKind } from "../core-client/failures.ts";
import type { Machine as Listed } from "../core-client/methods.ts";
import type { Machine } from "../ledger/machines.ts";
import type { Client } from "../team/client.ts";
import type { Context } from "../team/context.ts";
import { fromFailure } from "./failures.ts";
import type { HomeRequest, Reply } from "./protocol.ts";
import { PROTOCOL, REMOTE_ARGS, replySchema, versionSchema } from "./protocol.ts";

const DEFAULT_PROGRAM = "intercom";

/** Where Intercom and the project are on one machine. */
export type Place = Pick<Machine, "coreId" | "name" | "listedAs" | "program" | "socket" | "root">;

type Caller = Pick<Client, "runtime" | "endpoint">;

/** What an Intercom without the hidden command prints. */
const unknownCommand = z.object({ ok: z.literal(false), error: z.object({ code: z.literal("usage") }) });

/** The place of the machine that core knows by this name. `known` may say what has become of one that it doesn't. */
export async function findPlace(
  core: Queryable,
  name: string,
  {
    settings,
    root,
    known,
  }: { readonly settings: MachineFile; readonly root: string; readonly known: readonly Place[] },
): Promise<Place> {
  const { machines } = await core.query("machine.list", {});
  const found = machines.find((each) => each.name === name);
  if (found === undefined) throw unknownMachine(name, machines, known);
  if (!found.id) throw notConnected(found);
  const { program = DEFAULT_PROGRAM, socket = null } = settings;
  return { coreId: found.id, name, listedAs: name, program, socket, root: settings.root ?? root };
}

/** The place with what the configuration says now, under either of the machine's names. Its root can't change. */
export function asConfigured<Known extends Place>(place: Known, context: Context): Known {
  let machines: Config["machines"];
  try {
    machines = context.config.machines;
  } catch (error) {
    // Mail needs no configuration at home either, and the commands that do need one name its mistake.
    if (error instanceof IntercomError) return place;
    throw error;
  }
  const settings = machines.get(place.name) ?? machines.get(place.listedAs);
  return settings ? { ...place, program: settings.program ?? DEFAULT_PROGRAM, socket: settings.socket ?? null } : place;
}

/** One call's own connection. Core ends the program there when this closes. */
export class Line {
  /** With the name that core has for it now. */
  readonly place: Place;
  readonly #core: CoreConnection;

  /** Throws `machine_unavailable`, with nothing sent, unless core shows the machine as connected. */
  static async open({ runtime, endpoint }: Caller, place: Place, signal: AbortSignal | undefined): Promise<Line> {
    const core = await connectCore(runtime, endpoint, { signal });
    try {
      const { machines } = await core.query("machine.list", {});
      const found = machines.find(({ id }) => id === place.coreId);
      if (found === undefined) throw noLongerAdded(place, machines);
      if (found.state !== "connected") throw notConnected(found);
      return new Line(core, { ...place, name: found.name });
    } catch (error) {
      core.close();
      throw error;
    }
  }

  private constructor(core: CoreConnection, place: Place) {
    this.#core = core;
    this.place = place;
  }

  /** After `outcome_unknown` the request may have been acted on. After any other error it has not. */
  async send(body: Pick<HomeRequest, "exchange" | "greet">, seconds: number): Promise<Reply> {
    const { coreId, name, program, socket, root } = this.place;
    const request: HomeRequest = { protocol: PROTOCOL, name, coreId, socket, root, ...body };
    const input = Buffer.from(JSON.stringify(request)).toString("base64");
    // No shell is there to expand `~`, but the program starts in the home folder.
    const argv = [program.replace(/^~\//, "./"), ...REMOTE_ARGS];
    const ended = await this.#core
      .mutate("machine.exec", { on: coreId, argv, input, timeout: seconds })
      .catch((error: unknown) => {
        throw this.#failureOf(error);
      });
    if (ended.timed_out) throw this.unanswered(`It had not finished after ${seconds} s, and was ended.`);

    const [stdout = "", stderr = ""] = [ended.stdout, ended.stderr].map((each) =>
      Buffer.from(each, "base64").toString(),
    );
    const printed = lastLineAsJson(stdout);
    if (unknownCommand.safeParse(printed).success)
      throw this.#unsupported("is too old to run workers for another machine");
    const { data: speaks } = versionSchema.safeParse(printed);
    if (speaks && speaks.protocol !== PROTOCOL) {
      throw this.#unsupported(
        `is version ${printableLine(speaks.version)}, which can't work with ${packageVersion()} here`,
      );
    }
    if (speaks === undefined) {
      const end = ended.signal ? `signal ${ended.signal}` : `exit code ${ended.code}`;
      throw this.unanswered(`${program} ended with ${end}, and gave no reply. It said: "${quoted(stderr || stdout)}".`);
    }
    const reply = this.check(replySchema, printed);
    if (reply.refusal) throw fromFailure(name, reply.refusal);
    return reply;
  }

  /** Checks a part of a reply. */
  check<Value>(schema: z.ZodMiniType<Value>, value: unknown): Value {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    throw this.unanswered(`Its reply is not valid at ${quoted(parsed.error.issues[0]?.path.join(".") || "its top")}.`);
  }

  unanswered(why: string, cause?: unknown): IntercomError {
    const { name } = this.place;
    return new IntercomError("outcome_unknown", `${name} gave no usable answer. ${why}`, {
      hint: hint`${step("doctor")} checks ${name}.`,
      details: { machine: name },
      cause,
    });
  }

  close(): void {
    this.#core.close();
  }

  #failureOf(error: unknown): unknown {
    const { name, program } = this.place;
    if (hasCode(error, "outcome_unknown")) return this.unanswered(messageOf(error.cause), error);
    if (!hasCode(error, "core_refused")) return error;
    if (refusalKind(error) !== "spawn_failed")
      return unavailable(name, `${name} can't be used. ${error.message}`, error.advice);
    return new IntercomError(
      "machine_unsupported",
      `Intercom was not found on ${name}: its core can't run "${program}".`,
      {
        hint: `Install herdr-intercom there, or give its path as machines.${name}.program in your configuration.`,
        details: { machine: name },
      },
    );
  }

  #unsupported(what: string): IntercomError {
    const { name } = this.place;
    return new IntercomError("machine_unsupported", `The Intercom on ${name} ${what}.`, {
      hint: "Install the same version of herdr-intercom on both machines.",
      details: { machine: name },
    });
  }
}

export function unavailable(name: string, message: string, advice: Hint | string): IntercomError {
  return new IntercomError("machine_unavailable", message, { hint: advice, details: { machine: name } });
}

/** A script that starts Intercom may print something first. */
function lastLineAsJson(output: string): unknown {
  const text = output.trimEnd();
  try {
    return JSON.parse(text.slice(text.lastIndexOf("\n") + 1));
  } catch {
    return undefined;
  }
}

function notConnected({ name, state, why }: Listed): IntercomError {
  const message = `${name} is not connected (${quoted([state, why].filter(Boolean).join(": "))}).`;
  return unavailable(
    name,
    message,
    "Try again once `hc machine list` shows it as connected. If it was wiped, remove it and add it again.",
  );
}

function noLongerAdded({ name }: Place, machines: readonly Listed[]): IntercomError {
  const isReplaced = machines.some((each) => each.name === name);
  const message = isReplaced
    ? `The machine named ${name} is now another core, as after a wipe.`
    : `${name} has been removed from core's machines.`;
  return new IntercomError("machine_changed", message, {
    hint: hint`Add the same machine again with \`hc machine add\`. If it is gone for good, ${step("recover")} shows how to give its workers up.`,
    details: { machine: name },
  });
}

function unknownMachine(name: string, machines: readonly Listed[], known: readonly Place[]): IntercomError {
  const earlier = known.findLast((place) => place.listedAs === name);
  const renamed = earlier && machines.find(({ id }) => id === earlier.coreId)?.name;
  const others = machines.map((each) => printableLine(each.name)).join(", ");
  return unavailable(
    name,
    `Core has no machine named "${printableLine(shorten(name, LIMITS.nameCharacters))}".${renamed ? ` It has been renamed ${renamed}.` : ""}`,
    renamed
      ? `Use the new name, also under "machines" in your configuration.`
      : `${others ? `Its machines are: ${others}. ` : ""}\`hc machine add\` adds one. If it was renamed, use its new name.`,
  );
}
