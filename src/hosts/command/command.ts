import type { Host } from "../host.ts";

/** Any program of the user's, which is the first of the arguments. It has no adapter, and calls `intercom` itself. */
export const command: Host<"command"> = {
  name: "command",
  launch: ({ args }) => ({ args: args.slice(1), env: {} }),
};
