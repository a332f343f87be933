import { deepEqual, equal, match } from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Bus, Envelope } from "../../src/index.js";
import type { Bench, Suite } from "../bench.js";
import { runToEnd, type Site } from "../site.js";

const RUNS = 25;

const SWEEP = `---
name: sweep
input: {list: {type: json}}
nodes:
  each: {kind: foreach, over: list}
  look: {kind: agent, profile: classifier}
  all: {kind: join}
edges: [{from: each, to: look}, {from: look, to: all}]
---
## look
Look at {item}.
`;

const CLASSIFIED = JSON.stringify({
  ...{ files: ["a.js"], subsystems: ["a"], summary: "A change." },
  ...{ touchesTrustBoundary: false, touchesSchemaOrMigration: false, touchesAuthSecretsOrInput: false },
});

export const suite: Suite = async (bench) => {
  const site = await bench.site();
  await presets(bench, site);
  for (const steps of new Set([1000, Math.min(10_000, bench.size)]))
    await fanOut(bench, await bench.site(), steps);
};

async function presets(bench: Bench, site: Site): Promise<void> {
  const { library, env } = bench.product;
  const git = (line: string): string =>
    runToEnd("git", `-c user.name=b -c user.email=b@example.invalid ${line}`.split(" "), {
      cwd: site.folder,
      env,
    });
  writeFileSync(join(site.folder, "a.js"), "1\n");
  for (const line of ["init -q", "add -A", "commit -qm first"]) git(line);
  writeFileSync(join(site.folder, "a.js"), "2\n");
  const bus = await site.open();
  for (let run = 0; run < RUNS; run++) {
    const input = { id: `r${run}`, home: env.HOME, graph: { name: "review-gate" } };
    await library.startRun(bus, { ...input, inputs: { range: "HEAD", tier: "full" } });
  }

  const goal = { timesNode: bench.store === "nats" ? 2.5 : 2 };
  const command = (
    work: string,
    words: (run: number) => string[],
    expected: RegExp,
    timed = true,
  ): Promise<void> =>
    bench.command(work, {
      site,
      args: (run) => ["graph", ...words(run), "--json"],
      check: (output) => match(output, expected),
      goal: timed ? goal : undefined,
    });
  await command(
    "`graph result`, review-gate",
    (run) => ["result", `r${run}`, "classify", "--text", CLASSIFIED],
    /"done"/,
  );
  await command("`graph next` that issues three steps", (run) => ["next", `r${run}`], /review-structure/);
  await command("`graph next` again", (run) => ["next", `r${run}`], /review-structure/);
  await command("`graph status`", (run) => ["status", `r${run}`], /"running"/, false);
  await command("`graph run council`", () => ["run", "council", "brief=Which?"], /challenger/, false);
}

async function fanOut(bench: Bench, site: Site, steps: number): Promise<void> {
  const { library, env } = bench.product;
  const list = Array.from({ length: steps }, (_, index) => `item ${index}`);
  const briefs = list.map((item) => `Look at ${item}.`);
  const home = env.HOME;
  const start = (bus: Bus, concurrency: number): Promise<Envelope> =>
    library.startRun(bus, {
      home,
      graph: { text: SWEEP },
      inputs: { list },
      limits: { nodes: steps, fanout: steps, concurrency },
    });
  const time = async (how: string, drive: (bus: Bus) => Promise<Envelope>): Promise<void> => {
    const bus = await site.open();
    await bench.time(`a fan-out of ${steps.toLocaleString("en")} steps, ${how}`, "library", {
      ...{ runs: 1, warmUp: 0, goal: bench.store === "sqlite" ? { ms: 5 * steps } : undefined },
      act: () => drive(bus),
      check({ done, verdict }) {
        equal(done, true);
        deepEqual(
          (verdict as { items: { value: string }[] }).items.map(({ value }) => value),
          briefs,
        );
      },
    });
  };
  const pull =
    (concurrency: number) =>
    async (bus: Bus): Promise<Envelope> => {
      let envelope = await start(bus, concurrency);
      for (const { run } = envelope; !envelope.done; envelope = await library.nextInRun(bus, run, { home })) {
        for (const { ref, brief } of envelope.nodes)
          await library.postResult(bus, { home, run, ref, text: brief });
      }
      return envelope;
    };
  await time("all out at once", pull(steps));
  await time("12 at a time", pull(12));
  await time("through a worker", async (bus) =>
    library.workRun(bus, (await start(bus, 12)).run, {
      home,
      answer: async ({ node }) => ({ text: node.brief }),
    }),
  );
}
