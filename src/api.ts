// The input of every operation, by name.
import type { Agent } from "./config/agents.ts";
import type { Placement } from "./ledger/records.ts";
import type { ReportStatus } from "./ledger/workers.ts";

export type NoInput = Record<string, never>;

export interface StartWorkerInput {
  name: string;
  agent?: Agent | undefined;
  role?: string | undefined;
  model?: string | undefined;
  task?: string | undefined;
  cwd?: string | undefined;
  worktree?: boolean | undefined;
  base?: string | undefined;
  argv?: readonly string[] | undefined;
}

type Names = { names?: readonly string[]; all?: boolean };
type CloseFlags = { noHandoff?: boolean; ignore?: readonly string[] };

declare module "./base/next-step.ts" {
  interface StepInputs {
    "worker start": StartWorkerInput;
    "worker close": Names & CloseFlags & { timeout?: number };
    "worker resume": Names & { yes?: boolean };
    "worker show": { name: string };
    "worker read": { name: string; lines?: number };
    "worker interrupt": { name: string };
    "worker forget": { name: string };
    "worker purge": { name: string; dryRun?: boolean; yes?: boolean };
    "tab rename": { target: string; title: string; unmanaged?: boolean };
    "monitor open": { placement?: Placement };
    "monitor close": { ignore?: readonly string[] };
    send: { to: string; text: string; key?: string };
    ask: { to: string; text: string; timeout?: number };
    reply: { id: string; text: string };
    inbox: { wait?: boolean; timeout?: number };
    wait: Names & { timeout?: number };
    history: { with?: string; limit?: number };
    withdraw: { id: string };
    report: { status: ReportStatus; summary?: string };
    handoff: { summary: string };
    status: { all?: boolean };
    layout: NoInput;
    log: { limit?: number };
    takeover: NoInput;
    recover: CloseFlags & { id: string; abandon?: boolean };
    up: { file: string; dryRun?: boolean };
    import: NoInput;
  }
}
