import { mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { newProject } from "../support/project.js";

const SEND = "send --me ada --to bo";
const laughs = Array.from(
  { length: 30 },
  (_, level) => `k${level + 1}: &k${level + 1} [*k${level}, *k${level}, *k${level}]`,
);
const BOMB = `k0: &k0 [x]\n${laughs.join("\n")}\n`;
const DEEP = "[".repeat(30_000) + "]".repeat(30_000);
/** A sparse file, far larger than the heap. */
const HUGE = 4 * 1024 ** 3;

const CASES: [file: string, content: string | number, command: string, cause: RegExp][] = [
  ["body", HUGE, `${SEND} --body @body`, /limit of 10 MiB/],
  ["context", HUGE, `${SEND} --body x --context @context`, /limit/],
  ["context", `{"a":${DEEP}}`, `${SEND} --body x --context @context`, /nested/],
  [".amqrc", HUGE, "list --me bo", /limit of 1 MiB/],
  ["key", HUGE, "gate approve x --key key", /limit of 1 MiB/],
  ["invitation", HUGE, "join invitation --root elsewhere", /limit/],
  ["export.jsonl", HUGE, "import export.jsonl --root elsewhere", /export\.jsonl/],
  [".gatepost/protocols/spec.yaml", HUGE, "spec template draft", /limit/],
  [".gatepost/protocols/spec.yaml", BOMB, "spec template draft", /not a valid protocol/],
  [".gatepost/protocols/spec.yaml", DEEP, "spec template draft", /not a valid protocol/],
  ["graph.md", HUGE, "graph run --file graph.md", /limit|KiB/],
  ["graph.md", `---\n${BOMB}---\n`, "graph run --file graph.md", /alias|expand/i],
  ["graph.md", `---\nnodes: ${DEEP}\n---\n`, "graph run --file graph.md", /nest|deep/i],
  ["template.json", HUGE, "play ./template.json", /limit|KiB/],
  ["template.json", DEEP, "play ./template.json", /nest|deep|levels/i],
  [".mcp.json", HUGE, "setup claude --yes", /limit of 1 MiB/],
];

test.for(CASES)(
  "%$: an outsize %s is refused within a 64 MB heap, and nothing is stored",
  async ([file, content, command, cause]) => {
    const { amq, bus, folder } = await newProject("sqlite");
    const path = join(folder, file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : "");
    if (typeof content === "number") truncateSync(path, content);
    const before = await bus.store.lastPosition();

    const { code, stderr } = await amq(command, { env: { NODE_OPTIONS: "--max-old-space-size=64" } });
    expect(stderr).toMatch(cause);
    expect(stderr).toMatch(/^next: /m);
    expect([1, 2]).toContain(code);
    expect(await bus.store.lastPosition()).toBe(before);
  },
);

test("every field of a message is held to its limit", async () => {
  const { amq, bus } = await newProject("sqlite");
  const many = (count: number) => Array.from({ length: count }, (_, index) => `w${index}`).join();
  const over = {
    subject: "x".repeat(4097),
    thread: "é".repeat(257),
    labels: many(65),
    refs: many(1001),
    to: many(1001),
  };
  for (const [flag, value] of Object.entries(over)) {
    expect(await amq(`${SEND} --body x --${flag} ${value}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("limit"),
    });
  }
  expect(await bus.store.counts("new")).toEqual([]);
});
