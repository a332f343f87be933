import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export interface AmqMail {
  from?: string;
  to?: string[];
  body?: string | Uint8Array;
  /** The recipients who have drained it. */
  readBy?: string[];
  [header: string]: unknown;
}

const START = Date.parse("2026-03-01T09:00:00Z");
const FOLDERS = ["inbox/new", "inbox/cur", "inbox/tmp", "outbox/sent", "dlq/new", "dlq/cur", "receipts"];

export function amqFile(header: object, body: string | Uint8Array = "") {
  return Buffer.concat([
    Buffer.from(`---json\n${JSON.stringify(header, null, 2)}\n---\n`),
    Buffer.from(body),
  ]);
}

/** A root or a session, laid out as the Go tool AMQ lays one out. */
export class AmqTree {
  private folders = new Set<string>();

  constructor(
    readonly path: string,
    agents = ["ada", "bo", "user"],
    private readonly base?: AmqTree,
    private clock = 0,
  ) {
    for (const folder of ["meta", "threads"]) mkdirSync(join(path, folder), { recursive: true });
    for (const agent of agents)
      for (const folder of FOLDERS) mkdirSync(join(path, "agents", agent, folder), { recursive: true });
    if (!base) this.write("meta/config.json", JSON.stringify({ version: 1, agents }));
  }

  session(name: string) {
    return new AmqTree(join(this.path, name), ["ada", "bo"], this);
  }

  write(name: string, content: string | Uint8Array) {
    const path = join(this.path, name);
    if (!this.folders.has(dirname(path))) mkdirSync(dirname(path), { recursive: true });
    this.folders.add(dirname(path));
    writeFileSync(path, content);
    return path;
  }

  /** The header and file of a message that is one second newer than the last. */
  compose({ from = "ada", to = ["bo"], body = "Text.\n", readBy: _, ...rest }: AmqMail = {}) {
    const tick = (this.base ?? this).clock++;
    const created = new Date(START + tick * 1000).toISOString();
    const id = `${created.replaceAll(":", "-")}_pid1_${tick.toString(16).padStart(8, "0")}`;
    const header = { schema: 1, id, from, to, thread: "p2p/ada__bo", created, ...rest };
    return { ...header, file: amqFile(header, body) };
  }

  send(mail: AmqMail = {}, target: AmqTree = this) {
    const { id, from, to, file } = this.compose(mail);
    for (const agent of to) {
      const read = mail.readBy?.includes(agent);
      target.write(`agents/${agent}/inbox/${read ? "cur" : "new"}/${id}.md`, file);
      if (read) target.receipt(agent, id, "drained");
    }
    this.write(`agents/${from}/outbox/sent/${id}.md`, file);
    return id;
  }

  drain(agent: string, id: string) {
    const [from, to] = ["new", "cur"].map((box) =>
      join(this.path, "agents", agent, "inbox", box, `${id}.md`),
    );
    renameSync(from, to);
    this.receipt(agent, id, "drained");
  }

  receipt(consumer: string, msg_id: string, stage: string, emitted_at = "2026-06-01T10:00:00.123456789Z") {
    const receipt = { schema: 1, msg_id, sender: "ada", consumer, stage, emitted_at };
    return this.write(
      `agents/${consumer}/receipts/${msg_id}__${consumer}__${stage}.json`,
      JSON.stringify(receipt),
    );
  }

  deadLetter(
    agent: string,
    original_id: string,
    original: string | Uint8Array,
    { box = "new", ...fields } = {},
  ) {
    const id = `dlq_${(this.base ?? this).clock++}_1_abc`;
    const header = {
      schema: "amq/dlq/v1",
      id,
      original_id,
      original_file: `${original_id}.md`,
      failure_reason: "invalid_header",
      failure_detail: "unknown sender",
      failure_time: "2026-05-01T10:00:00Z",
      retry_count: 0,
      retry_state: "ready",
      source_dir: "cur",
      ...fields,
    };
    const opening = Buffer.from(`---\n${JSON.stringify(header, null, 2)}\n---\n`);
    this.write(`agents/${agent}/dlq/${box}/${id}.md`, Buffer.concat([opening, Buffer.from(original)]));
    return id;
  }

  /** The first `count` messages of a spec between ada and bo, each read. Seven reach `present`. */
  spec(topic: string, count: number) {
    const steps = [
      ["ada", "question", "request"],
      ["ada", "brainstorm", "research"],
      ["bo", "brainstorm", "research"],
      ["ada", "brainstorm", "discuss"],
      ["bo", "brainstorm", "discuss"],
      ["ada", "review_request", "draft"],
      ["bo", "review_response", "review"],
    ];
    return steps.slice(0, count).map(([from, kind, phase]) => {
      const to = [from === "ada" ? "bo" : "ada"];
      const labels = ["workflow:spec", `phase:${phase}`];
      return this.send({
        from,
        to,
        readBy: to,
        thread: `spec/${topic}`,
        kind,
        labels,
        body: `${phase} by ${from}\n`,
      });
    });
  }

  /** Every path with its content and time, to show that nothing has changed. */
  fingerprint() {
    return readdirSync(this.path, { recursive: true, encoding: "utf8" })
      .sort()
      .map((name) => {
        const stats = statSync(join(this.path, name));
        return [name, stats.mtimeMs, stats.isFile() && readFileSync(join(this.path, name), "latin1")];
      });
  }
}
