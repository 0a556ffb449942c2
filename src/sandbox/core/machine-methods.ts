import type { Core } from "./core.ts";
import { CoreError } from "./errors.ts";
import type { Line } from "./line.ts";
import { machineView } from "./machines.ts";
import { assertName } from "./names.ts";
import type { Params } from "./params.ts";

export function machineViews(core: Core): object[] {
  return [
    ...core.machines.map((machine) => machineView(machine, core.version)),
    ...core.lines.map((line) => line.view()),
  ];
}

/** Old addresses stop working. */
export function renameMachine(core: Core, { machine, new_name: name }: Params<"renameMachine">): object {
  const line = named(core, machine);
  assertMachineName(core, name);
  line.name = name;
  line.mirror.rename(name);
  return line.view();
}

/** Its programs run on. */
export function removeMachine(core: Core, { machine }: Params<"machine">): object {
  const line = named(core, machine);
  line.cut();
  core.lines = core.lines.filter((each) => each !== line);
  line.mirror.rename(undefined);
  return { removed: machine };
}

export function assertMachineName({ lines, machines }: Core, name: string): void {
  assertName(name);
  if ([...lines, ...machines].some((each) => each.name === name))
    throw new CoreError("name_taken", `a machine is already named ${name}`);
}

/** These methods take only the name, never the id. */
function named({ lines }: Core, machine: string): Line {
  const line = lines.find(({ name }) => name === machine);
  if (line === undefined) throw new CoreError("machine_unknown", `no machine ${machine}`);
  return line;
}
