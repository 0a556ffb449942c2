const MUTATIONS = ["terminal.run", "terminal.kill", "terminal.label", "terminal.keep", "terminal.interrupt", "doc.set"];

/** The methods of every mutation that Intercom has sent. */
export const mutationsOf = (sandbox) => sandbox.clientCalls(...MUTATIONS).map(({ method }) => method);

const terminalsOf = (node) =>
  node.type === "block" ? (node.content.terminal ?? []) : node.children.flatMap(terminalsOf);

/** Each tab's name and terminals, read from the stored document and not through Intercom. */
export const tabsOf = (sandbox) =>
  sandbox.document().spaces.flatMap(({ tabs }) => tabs.map(({ name, root }) => [name, ...terminalsOf(root)]));

/** Makes the next write of the layout lose to another writer's. */
export const conflictOnce = (sandbox) =>
  sandbox.faults.next("doc.set", { before: () => sandbox.setDocument(sandbox.documentText()) });

/** Starts a child that ends, leaving a live grandchild behind it. Returns the grandchild's address. */
export async function liveGrandchild(sandbox, parent) {
  const child = await sandbox.call("terminal.run", { argv: ["cat"], parent });
  const grandchild = await sandbox.call("terminal.run", { argv: ["cat"], parent: child.address, outlive_parent: true });
  await sandbox.call("terminal.kill", { terminal: child.address });
  return grandchild.address;
}
