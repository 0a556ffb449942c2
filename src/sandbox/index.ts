// The entry point `herdr-intercom/testing`.
export type { App, AppOptions } from "./app/app.ts";
export type { ArmedFault, Call, CallMatch, Fault } from "./core/faults.ts";
export type { LineFaults } from "./core/line.ts";
export type { Machine } from "./core/machines.ts";
export type { TerminalRecord } from "./core/record.ts";
export type { Faults } from "./faults.ts";
export { startSandbox } from "./sandbox.ts";
export type { JoinedMachine, MachineOptions, Sandbox, SandboxOptions, TerminalOptions } from "./types.ts";
