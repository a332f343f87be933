import { describe, expect, it } from "vitest";
import { cancelRun, commandAnswerer, createRun, runStatus, traceRun } from "../../src/index.js";
import { eventually } from "../support/process.js";
import { STORES } from "../support/project.js";
import { failure, newSite, refsOf } from "./site.js";
import { agent, edges, graphText } from "./table.js";

const ONE = graphText(`nodes: {a: ${agent()}}`);
const SWEEP = graphText(
  `input: {list: }\nlimits: {nodes: 99, fanout: 99}\nnodes: {each: {kind: foreach, over: list}, a: ${agent()}, all: {kind: join}}\n${edges("each>a>all")}`,
  { a: "{item}" },
);
const never = () => new Promise(() => {});

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

describe.each(STORES)("workers on %s", (store) => {
  it("give one step to exactly one of twenty that claim it at once", async () => {
    const site = await newSite(store);
    await site.run(ONE);
    const buses = await Promise.all(Array.from({ length: 20 }, () => site.open()));
    const answered = [];
    const answer = (index) => async () => ({ text: `by ${answered.push(index) && index}` });
    const envelopes = await Promise.all(
      buses.map((bus, index) => site.work("r", { bus, answer: answer(index) })),
    );
    expect(answered).toHaveLength(1);
    expect(new Set(envelopes.map(({ verdict }) => verdict))).toEqual(new Set([`by ${answered[0]}`]));
    expect(
      (await traceRun(site.bus, "r")).events.filter(({ type }) => type === "graph.node.claimed"),
    ).toHaveLength(1);
  });

  it("share a fan-out, each with as many steps in hand as it has jobs", async () => {
    const site = await newSite(store);
    const list = Array.from({ length: 30 }, (_, index) => `item ${index}`);
    await site.run(SWEEP, { inputs: { list } });
    const briefs = [];
    const worker = async () => {
      let [inHand, most] = [0, 0];
      const answer = async ({ node }) => {
        most = Math.max(most, ++inHand);
        briefs.push(node.brief);
        await eventually(() => expect(briefs.length).toBeGreaterThanOrEqual(6));
        inHand--;
        return { text: node.brief };
      };
      const { verdict } = await site.work("r", { bus: await site.open(), answer, jobs: 2 });
      return [most, verdict.items.map(({ value }) => value)];
    };
    expect(await Promise.all([worker(), worker(), worker()])).toEqual([1, 2, 3].map(() => [2, list]));
    expect(briefs.sort()).toEqual([...list].sort());
  });

  it("take over from one that was killed, whose command dies with it", async () => {
    const site = await newSite(store);
    await site.run(graphText(`nodes: {a: ${agent()}, b: ${agent()}}\n${edges("a>b")}`));
    const script =
      "echo $AMQ_GRAPH_NODE | tee -a log; [ $AMQ_GRAPH_NODE = a ] || { echo $$ > pid; exec sleep 600; }";
    const doomed = site.start(["graph", "work", "r", "--exec", script]);
    await eventually(() => expect(site.read("pid")).toMatch(/\n/));
    const rescue = site.work("r", { answer: commandAnswerer("echo $AMQ_GRAPH_NODE again | tee -a log") });
    doomed.child.kill("SIGKILL");
    expect((await rescue).verdict).toBe("b again");
    expect(site.read("log")).toBe("a\nb\nb again\n");
    await eventually(() => expect(isAlive(Number(site.read("pid")))).toBe(false));
  });

  it("take over from one that has gone silent, and drop its late answer", async () => {
    const site = await newSite(store);
    await site.run(ONE);
    const script = "touch began; until [ -e go ]; do sleep 0.05; done; echo late";
    const frozen = site.start(["graph", "work", "r", "--lease", "1s", "--json", "--exec", script]);
    await eventually(() => expect(site.read("began")).toBe(""));
    // Stopped inside a write, it would hold the embedded store's lock, so it is stopped until it is outside one.
    await eventually(async () => {
      frozen.child.kill("SIGSTOP");
      await site
        .run(ONE, { id: undefined })
        .catch((error) => frozen.child.kill("SIGCONT") && Promise.reject(error));
    });
    expect((await site.work("r", { answer: async () => ({ text: "in time" }) })).verdict).toBe("in time");
    site.write("go", "");
    frozen.child.kill("SIGCONT");
    expect((await frozen.done).json.verdict).toBe("in time");
  });

  it("keep a step for longer than the lease while they live", async () => {
    const site = await newSite(store);
    await site.run(ONE);
    const renewed = async () => {
      await eventually(async () => expect((await runStatus(site.bus, "r")).entries).toBeGreaterThan(6));
      return { text: "slow" };
    };
    expect((await site.work("r", { answer: renewed, leaseMs: 200 })).verdict).toBe("slow");
  });

  it("correct a turned-down answer, report a failed command, and leave a step open if theirs cannot start", async () => {
    const site = await newSite(store);
    await site.run(graphText(`nodes: {a: ${agent("schema: {type: array}")}}`));
    const error = await failure(site.work("r", { answer: commandAnswerer("no-such-program") }));
    expect(error.code).toBe("EXEC_FAILED");
    expect((await site.next("r")).nodes).toMatchObject([{ ref: "a" }]);
    const learner = commandAnswerer("if grep -q 'turned down'; then echo '[1]'; else echo no; fi");
    expect((await site.work("r", { answer: learner })).verdict).toEqual([1]);
    await site.run(ONE, { id: "s" });
    const { failed } = await site.work("s", { answer: commandAnswerer("echo quota >&2; exit 1") });
    expect(failed).toEqual({ node: "a", error: { error: "exit 1: quota" } });
  });

  it("stop when the run is cancelled, and hand their steps back when they are told to leave", async () => {
    const site = await newSite(store);
    await site.run(ONE);
    const leave = new AbortController();
    const left = await site.work("r", { signal: leave.signal, answer: () => leave.abort() ?? never() });
    expect([left.done, left.nodes[0].worker]).toEqual([false, undefined]);
    let signal: AbortSignal;
    const answer = (assignment) => {
      ({ signal } = assignment);
      return cancelRun(site.bus, "r").then(never);
    };
    expect((await site.work("r", { answer })).stopped).toBe("CANCELLED");
    expect(signal.aborted).toBe(true);
  });

  it("do not stop while a step that has just finished leaves others ready", async () => {
    const site = await newSite(store);
    const ids = Array.from({ length: 30 }, (_, index) => `n${index}`);
    await site.run(graphText(`nodes: {${ids.map((id) => `${id}: ${agent()}`)}}\n${edges(ids.join(">"))}`));
    expect((await site.work("r", { answer: async () => ({ text: "ok" }), wait: false })).done).toBe(true);
  });

  it("never answer for the person", async () => {
    const site = await newSite(store);
    await site.run(
      graphText("nodes: {a: {kind: human}, b: {kind: human, actor: user}, c: {kind: human, actor: driver}}"),
    );
    const envelope = await site.work("r", { answer: async () => ({ text: "approved" }), wait: false });
    expect([refsOf(envelope), envelope.state]).toEqual([["a", "b"], { c: "approved" }]);
  });

  it("let next carry on after a kill in the middle of a command, repeating nothing that had finished", async () => {
    const site = await newSite(store);
    const nodes =
      'a: {kind: function, command: "echo a >> log"}, b: {kind: function, command: "echo b >> log; [ -e go ] || exec sleep 600"}';
    await createRun(site.bus, {
      home: site.home,
      id: "r",
      graph: { text: graphText(`nodes: {${nodes}}\n${edges("a>b")}`) },
    });
    const doomed = site.start("graph next r");
    await eventually(() => expect(site.read("log")).toBe("a\nb\n"));
    doomed.child.kill("SIGKILL");
    await doomed.done;
    site.write("go", "");
    expect([(await site.next("r")).done, site.read("log")]).toEqual([true, "a\nb\nb\n"]);
  });
});
