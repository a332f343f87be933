import { equal, match, ok } from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Bench, Suite } from "../bench.js";
import { BODY, type Site } from "../site.js";

const OPEN_TOPICS = 1000;
const BACKLOG = 1000;

async function hooks(bench: Bench, site: Site, where: string): Promise<void> {
  const hook = (
    work: string,
    event: string,
    me: string,
    expected: RegExp,
    fields: object = {},
    before?: () => unknown,
  ): Promise<void> =>
    bench.command(`${work}${where}`, {
      site,
      before,
      via: "hook",
      args: ["hook", "claude", event, "--me", me],
      input: JSON.stringify({ session_id: me, cwd: site.folder, ...fields }),
      // The first run may have news to tell.
      check: (output, run) => run === 0 || match(output, expected),
      goal: bench.everyday,
    });
  const edit = { tool_name: "Write", tool_input: { file_path: "src/app.ts", content: BODY } };
  await hook("after a tool call", "post-tool-use", "bo", /^$/);
  await hook("an edit that is denied", "pre-tool-use", "ada", /"deny"/, edit);
  await hook("an edit that passes", "pre-tool-use", "di", /^$/, edit);
  await hook("a stop", "stop", "bo", /^$/);
  const before = (): string => site.amq(["send", "--me", "ada", "--to", "cy", "--body", "News."]);
  await hook("after a tool call, with new mail", "post-tool-use", "cy", /unread/, {}, before);
  await hook("an edit that is denied, just after a send", "pre-tool-use", "ada", /"deny"/, edit, before);
}

async function tools(bench: Bench, site: Site): Promise<void> {
  const { product } = bench;
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [product.amq, "mcp", "--me", "cy"],
    cwd: site.folder,
    env: product.env as Record<string, string>,
  });
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(transport);
  const call = async (name: string, input: Record<string, unknown> = {}): Promise<string> => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    ok(!isError);
    return JSON.stringify(content);
  };
  await client.listTools();
  await call("spec_status");
  const kb = Number(execFileSync("ps", ["-o", "rss=", "-p", String(transport.pid)], { encoding: "utf8" }));
  bench.report({ work: "the idle server", via: "MCP", mb: kb / 1024, goal: { mb: 80 } });

  const bus = await site.open();
  const timing = { runs: 201, goal: bench.store === "sqlite" ? { ms: 3 } : undefined };
  await bench.time(`\`send\`, ${bench.among}`, "MCP", {
    ...timing,
    act: () => call("send", { to: ["di"], thread: "mcp", body: BODY }),
    check: (answer) => match(answer, /mcp/),
  });
  await bench.time(`\`drain\` of one, ${bench.among}`, "MCP", {
    ...timing,
    before: () => product.library.send(bus, { from: "di", to: ["cy"], thread: "mcp", body: BODY }),
    act: () => call("drain"),
    check: (answer) => equal(answer.split(BODY).length, 2),
  });
  await client.close();
  await product.library.drain(bus, { me: "di", limit: 0 });
}

export const suite: Suite = async (bench) => {
  const { library } = bench.product;
  const site = await bench.site();
  const bus = await site.open();
  await library.startSpec(bus, { from: "ada", to: ["bo"], topic: "one", body: BODY });
  await hooks(bench, site, "");

  const many = await site.open();
  for (let topic = 1; topic < OPEN_TOPICS; topic++) {
    await library.startSpec(many, { from: "ada", to: ["cy"], topic: `t${topic}`, body: BODY });
  }
  await site.seed(BACKLOG, () => ({ thread: "backlog", read: false }));
  await hooks(bench, site, ", 1,000 open topics and 1,000 unread");
  await tools(bench, await bench.large());

  const agent = "cat >/dev/null; echo VERDICT: agree";
  await bench.command("`pair` to the gate, with agents that answer at once", {
    site: await bench.site(),
    runs: 5,
    args: (run) => ["pair", `Problem ${run}`, "--main", agent, "--partner", agent],
    check: (output) => match(output, /amq gate approve/),
  });
};
