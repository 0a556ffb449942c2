import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { testSandbox } from "../support/sandbox.ts";

test("a terminal that a person opens runs in a tab of its own, until they close it", async () => {
  const sandbox = await testSandbox();
  const { address, pid } = await sandbox.openTerminal({ tab: "lead" });
  expect(sandbox.document().spaces[0].tabs).toMatchObject([
    { name: "lead", root: { type: "row", children: [{ content: { terminal: address } }] } },
  ]);
  sandbox.type(address, "hello\r");
  await expect.poll(() => sandbox.screen(address)).toBe("hello\nhello");
  await expect.poll(() => sandbox.terminal(address).labels.where).toBe("project / lead");
  await sandbox.call("terminal.kill", { terminal: address });
  await expect.poll(() => sandbox.document()).toEqual({ spaces: [] });
  expect(existsSync(`/proc/${pid}`)).toBe(false);
});
