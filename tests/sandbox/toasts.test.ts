import { expect, test } from "vitest";
import { testSandbox } from "../support/sandbox.ts";

test("a kill just after another writer's edit loses the app's removal of the pane, with a toast", async () => {
  const sandbox = await testSandbox({ app: false });
  await sandbox.openTerminal();
  const { address } = await sandbox.openTerminal();
  await sandbox.app.sync();
  sandbox.setDocument(sandbox.documentText());
  await sandbox.call("terminal.kill", { terminal: address });
  await sandbox.app.sync();
  expect(sandbox.app).toMatchObject({ lostEdits: 1, toasts: ["Layout changed elsewhere"] });
  expect(sandbox.document().spaces[0].tabs).toHaveLength(1);
});

test("a blocked terminal raises a toast of its name, unless it has a parent", async () => {
  const sandbox = await testSandbox();
  const argv = ["sh", "-c", "read go; printf '\\033]7501;state=blocked\\033\\\\'; exec cat"];
  const alone = await sandbox.openTerminal({ argv, name: "alone" });
  const child = await sandbox.openTerminal({ argv, name: "child", parent: alone.address });
  await sandbox.app.sync();
  for (const { address } of [child, alone]) {
    sandbox.type(address, "\r");
    await expect.poll(() => sandbox.terminal(address).status?.state).toBe("blocked");
  }
  await expect.poll(() => sandbox.app.toasts).toEqual(["alone"]);
});
