// Installs the package as users do. It needs the registry and takes minutes, so it runs by `npm run test:release`.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { packagePath } from "../../src/base/package.ts";
import { piTeam } from "../pi/team.ts";
import { listFiles, writeFiles } from "../support/files.ts";
import { call } from "../support/model.ts";
import { PI, WITH_REAL_AGENT } from "../support/pi.ts";
import { testTeam } from "../support/team.ts";
import { install, machineNode, packTarball, pinnedNode, repositoryUrl, run } from "./install.ts";

const tool = (name) => packagePath("node_modules", ".bin", name);

/** Compiled with every declaration checked, and then run. */
const CONSUMER = `
import { createIntercom, IntercomError, type WorkerStatus } from "herdr-intercom";
import { type Sandbox, startSandbox } from "herdr-intercom/testing";

const sandbox: Sandbox = await startSandbox();
const { address } = await sandbox.openTerminal();
const intercom = createIntercom({ env: sandbox.environment(address), cwd: sandbox.root });
try {
  await intercom.startWorker({ name: "api", argv: ["cat"] });
  const workers: readonly WorkerStatus[] = (await intercom.status()).workers;
  // @ts-expect-error: a worker needs a name
  const refusal: unknown = await intercom.startWorker({}).catch((error: unknown) => error);
  console.log(workers[0]?.name, refusal instanceof IntercomError && refusal.code);
} finally {
  await intercom.close();
  await sandbox.close();
}
`;

const TSCONFIG = {
  compilerOptions: {
    strict: true,
    skipLibCheck: false,
    module: "nodenext",
    target: "es2023",
    lib: ["es2023"],
    types: ["node"],
    typeRoots: [packagePath("node_modules", "@types")],
  },
  files: ["consumer.ts"],
};

const sources = {};
beforeAll(async () => {
  sources.tarball = await packTarball();
  sources.repository = repositoryUrl();
});

test("publint finds nothing to mend in the tarball", async () => {
  const { stdout } = await run(packagePath(), process.env, [tool("publint"), "run", sources.tarball, "--strict"]);
  expect(stdout).toContain("All good");
});

describe.each([machineNode(), pinnedNode()])("under Node $version", (node) => {
  describe.each(["tarball", "repository"])("installed from the %s", (source) => {
    let [project, installed, intercom] = ["", "", ""];
    beforeAll(async () => {
      ({ project, installed, intercom } = await install(node, sources[source]));
    });

    test("it holds the manual and the schemas, no sources, and no path of this machine", () => {
      const files = listFiles(installed).filter((file) => !file.startsWith("node_modules/"));
      expect(files).toEqual(expect.arrayContaining(["LICENSE", "docs/configuration.md", "schemas/team.schema.json"]));
      expect(files.filter((file) => /^(src|tests|fixtures|scripts)\//.test(file))).toEqual([]);
      expect(files.filter((file) => readFileSync(join(installed, file), "utf8").includes(`${packagePath()}/`))).toEqual(
        [],
      );
    });

    test("the demo plays to its end", async () => {
      const { stdout, stderr } = await run(project, node.env, [intercom, "demo"]);
      expect(stdout).toMatch(/Closed api.*Closed the monitor/s);
      expect(stderr).toBe("");
    });

    test("a typed import of the library compiles and runs", async () => {
      writeFiles(project, { "consumer.ts": CONSUMER, "tsconfig.json": TSCONFIG });
      await run(project, process.env, [tool("tsc")]);
      expect(await run(project, node.env, ["node", "consumer.js"])).toMatchObject({
        stdout: "api invalid_input\n",
        stderr: "",
      });
    });

    // Pi itself needs Node 22.19.
    test.runIf(node.program === process.execPath)(
      "after `pi install`, Pi has the tools and starts a worker",
      WITH_REAL_AGENT,
      async () => {
        const { env, openPi, model, library } = await piTeam();
        await run(project, { ...node.env, ...env }, [PI, "install", installed]);
        model.script = ({ news }) =>
          news.includes("hire") ? call("intercom_create_worker", { name: "api", task: "dig in" }) : undefined;
        (await openPi([])).enter("hire someone");
        await expect.poll(() => model.seen.some(({ system }) => system.includes('Your name is "api"'))).toBe(true);
        expect((await library.status()).workers).toMatchObject([{ name: "api", agent: "pi" }]);
      },
    );
  });

  test("without the optional terminal packages, all but the sandbox works", async () => {
    // Node 20 has no SQLite of its own, so there that one optional package has to stay.
    const hasSqlite =
      (await run(".", node.env, ["node", "-e", "require('node:sqlite')"], { mayFail: true })).code === 0;
    const { project, intercom } = await install(node, sources.tarball, ...(hasSqlite ? ["--omit=optional"] : []));
    for (const scope of ["@lydell", "@xterm"])
      rmSync(join(project, "node_modules", scope), { recursive: true, force: true });
    const demo = await run(project, node.env, [intercom, "demo"], { mayFail: true });
    expect(demo).toMatchObject({ code: 4, stderr: expect.stringContaining("@lydell/node-pty") });

    const { sandbox, lead } = await testTeam();
    const env = { ...lead.env, PATH: node.env.PATH };
    const command = async (...args) => (await run(sandbox.root, env, [intercom, ...args])).stdout;
    const obey =
      'while mail=$("$0" inbox --wait --json); do case $mail in *handoff_request*) "$0" handoff "all done";; esac; done';
    writeFiles(sandbox.root, { "team.yaml": "workers: []", ".intercom/config.json": '{"maxWorkers": 2,}' });
    await command("worker", "start", "api", "--", "sh", "-c", obey, intercom);
    await command("up", "team.yaml");
    await command("tab", "rename", "api", "API work");
    const { monitor } = await lead.library.status();
    await expect.poll(() => sandbox.screen(monitor.terminal)).toContain("api");
    sandbox.type(monitor.terminal, "s");
    await expect.poll(() => sandbox.screen(monitor.terminal)).toContain("Send to api");
    sandbox.type(monitor.terminal, "Héllo 日本x\x7f\x1b[200~語\x1b[201~\r");
    await expect.poll(async () => (await lead.library.history()).messages).toMatchObject([{ text: "Héllo 日本語" }]);
    expect(await command("worker", "close", "api")).toContain("all done");
    await command("monitor", "close");
    await command("mcp");
  });
});
