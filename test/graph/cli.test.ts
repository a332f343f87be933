import { describe, expect, it } from "vitest";
import { answerGate, listGates } from "../../src/index.js";
import { connect } from "../mcp/client.js";
import { AMQ, eventually, Running } from "../support/process.js";
import { newWorkspace, STORES } from "../support/project.js";
import { newSite, refsOf } from "./site.js";
import { agent, edges, graphText } from "./table.js";

const ONE = graphText(`input: {n: {type: number}}\nnodes: {a: ${agent("schema: {type: object}")}}`, {
  a: "Count to {n}.",
});
const errorOf = ({ code, stdout, stderr }) => ({ exit: code, stdout, ...JSON.parse(stderr).error });

describe.each(STORES)("amq graph on %s", (store) => {
  it("runs a file saved with a BOM and CRLF, and reports each failure as JSON", async () => {
    const site = await newSite(store);
    const input = `\uFEFF${ONE.replaceAll("\n", "\r\n")}`;
    const { nodes } = await site.ok("graph run --file - n=3 --id r --me ada", { input });
    expect(nodes).toMatchObject([
      { ref: "a", kind: "agent", profile: "classifier", prompt: "Count to 3.", inputs: {} },
    ]);
    const failures = [
      ["graph result r a --text no", 2, "PARSE_FAILED"],
      ["graph result r a --text {} --round 2", 7, "INVALID_STATE"],
      ["graph result r a --file nowhere", 3, "NOT_FOUND"],
      ["graph run council brief", 2, "GRAPH_INPUT"],
      ["graph next r --bogus", 2, "INVALID_OPTION"],
      ["graph work r --exec true --exec-for nobody=true", 2, "INVALID_OPTION"],
    ];
    for (const [line, exit, code] of failures) {
      expect(errorOf(await site.amq(`${line} --json`)), line).toMatchObject({ exit, code, stdout: "" });
    }
    const watcher = site.start("graph status r --watch");
    await watcher.shows("[>] a");
    const receipt = await site.ok("graph result r a --file - --files x,y", { input: 'So: {"ok": true}' });
    expect(receipt).toEqual({ run: "r", ref: "a", state: "done", files: ["x", "y"] });
    expect((await watcher.done).stdout).toMatch(/Run r of sample: done/);
    expect(await site.ok("graph runs")).toMatchObject({ runs: [{ run: "r", status: "done" }] });
    expect((await site.ok("graph trace r")).events.at(-1)).toMatchObject({
      type: "graph.done",
      verdict: { ok: true },
    });
  });

  it("serves the pull loop over MCP, handing commands back and offering no way to sign", async () => {
    const site = await newSite(store);
    const nodes = `f: {kind: function, command: "touch ran"}, a: ${agent("schema: {type: object}")}, ok: {kind: human, actor: user}`;
    site.write(".gatepost/graphs/mine.md", graphText(`nodes: {${nodes}}\n${edges("f>a>ok")}`), site.home);
    const { call, refused } = await connect(site, ["--me", "ada"]);
    expect(
      (await call("graph_list")).graphs.find(({ name }) => name === "fix-loop").input.check.required,
    ).toBe(true);
    const { run, handback, nodes: none } = await call("graph_run", { name: "mine" });
    expect([none, site.read("ran")]).toEqual([[], undefined]);
    expect((await site.amq(handback.command.replace(/^amq /, ""))).code).toBe(0);
    expect([refsOf(await call("graph_next", { run })), site.read("ran")]).toEqual([["a"], ""]);
    expect((await refused("graph_result", { run, ref: "a", text: "no" })).code).toBe("PARSE_FAILED");
    expect((await refused("graph_result", { run, ref: "a", text: null })).code).toBe("INVALID_OPTION");
    await call("graph_result", { run, ref: "a", text: { n: 1 }, fail: null, round: 1 });
    const [{ gate: topic }] = (await call("graph_next", { run })).nodes;
    expect((await refused("graph_result", { run, ref: "ok", text: "approved" })).code).toBe("WRONG_ACTOR");
    await answerGate(site.bus, { topic, verdict: "approved", signer: site.signer });
    expect(await call("graph_next", { run })).toMatchObject({ done: true, verdict: "approved" });
    expect((await call("graph_status", { run, ref: "a" })).result).toEqual({ n: 1 });
    const check = await call("graph_run", { name: "fix-loop", inputs: ["scope=x", "check=touch checked"] });
    expect([check.handback.ref, site.read("checked")]).toEqual(["verify", undefined]);
  });
});

it("runs none of a repository's own programs when a server watches its tree", async () => {
  const site = await newSite("sqlite");
  site.commit({ file: "1", ".gitattributes": "file filter=mark\n" });
  site.git("config", "filter.mark.clean", "touch .git/filtered; cat");
  site.write("file", "2");
  const { nodes } = await site.run(graphText(`nodes: {a: ${agent("paths: []")}}`), { handBack: true });
  await site.post("r", nodes[0].ref, "done", { handBack: true });
  expect(site.read(".git/filtered")).toBeUndefined();
  site.git("status");
  expect(site.read(".git/filtered")).toBe("");
});

it("shows and lists graphs without a project, and names the file, node and cause of a bad one", async () => {
  const space = newWorkspace();
  expect((await space.ok("graph list")).graphs).toContainEqual(
    expect.objectContaining({ name: "council", origin: "shipped", shadows: [] }),
  );
  expect((await space.ok("graph show fix-loop")).graph.nodes[0]).toMatchObject({
    node: "verify",
    kind: "function",
  });
  const input = `\uFEFF${ONE}\r\n`;
  expect((await space.amq("graph show --file -", { input })).stdout).toBe(input);
  const bad = await space.amq("graph show --file -", { input: graphText("nodes: {a: {kind: router}}") });
  expect([bad.code, bad.stderr]).toEqual([
    2,
    expect.stringContaining("standard input: node a: a router needs"),
  ]);
});

it("keeps an agent's words from driving the terminal", async () => {
  const site = await newSite("sqlite");
  await site.run(graphText(`nodes: {a: ${agent()}, b: ${agent()}}\n${edges("a>b")}`, { b: "{a}" }));
  await site.post("r", "a", "\u001b[2J\nAnswer: rm -rf");
  for (const line of ["graph next r", "graph status r a"]) {
    expect((await site.amq(line)).stdout).toContain("  | \\u001b[2J\n  | Answer: rm -rf");
  }
});

describe("a worker at a terminal", () => {
  const ASKING = graphText(`nodes: {q: {kind: human}, ok: {kind: human, actor: user}}\n${edges("q>ok")}`, {
    ok: "Use {q}?",
  });

  it("asks the person, and has them sign", async () => {
    const site = await newSite("sqlite");
    await site.run(ASKING);
    const worker = site.terminal(["graph", "work", "r", "--exec", "false", "--key", site.keyPath]);
    await worker.answer("Your answer:", "blue");
    await worker.shows("Use blue?");
    await worker.answer("What is your reply?", "\u001b[B");
    await worker.answer("Your direction", "Go.");
    expect([(await worker.done).code, (await site.next("r")).verdict]).toEqual([0, "Go."]);
  });

  it("moves on when the gate is signed elsewhere", async () => {
    const site = await newSite("sqlite");
    await site.run(ASKING);
    await site.post("r", "q", "red");
    const worker = site.terminal("graph work r --exec false");
    await worker.shows("What is your reply?");
    const [{ topic }] = await listGates(site.bus);
    await answerGate(site.bus, { topic, verdict: "denied", comment: "Not red.", signer: site.signer });
    expect([(await worker.done).code, worker.screen]).toEqual([1, expect.stringContaining("Not red.")]);
  });
});

it("a worker's own log is not held against a read-only step", async () => {
  const site = await newSite("sqlite");
  await site.run(graphText(`nodes: {a: ${agent("paths: []")}}`));
  const script = `"$0" "$1" graph work r --exec 'until grep -qF "[>] a" run.log; do sleep 0.05; done; echo ok' > run.log 2>&1`;
  const { code } = await new Running("sh", ["-c", script, process.execPath, AMQ], {
    cwd: site.folder,
    env: site.env,
  }).done;
  expect([code, site.read("run.log")]).toEqual([0, expect.stringContaining("is done")]);
});

it("a worker that is interrupted hands its step back", async () => {
  const site = await newSite("sqlite");
  await site.run(ONE);
  const worker = site.start(["graph", "work", "r", "--json", "--exec", "touch began; exec sleep 600"]);
  await eventually(() => expect(site.read("began")).toBe(""));
  worker.child.kill("SIGINT");
  expect([(await worker.done).code, refsOf(worker.json), worker.json.nodes[0].worker]).toEqual([
    130,
    ["a"],
    undefined,
  ]);
});

it("a copy of a preset hides the original, and is never overwritten", async () => {
  const { amq, ok } = newWorkspace();
  for (const name of ["council", "discuss", "build"]) {
    const { path } = await ok(`graph copy ${name}`);
    expect(await ok(`graph show ${name}`)).toMatchObject({ origin: "repo", path });
  }
  expect((await amq("graph copy council")).code).toBe(2);
});
