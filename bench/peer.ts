import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../src/core/text.js";
import type { Bench } from "./bench.js";
import { BODY, runToEnd, type Seed } from "./site.js";
import { runTimed, type Timed } from "./timed.js";

/** A root of the Go AMQ tool, to put through the same work as a `Site`. */
export class Peer {
  static beside({ peer, product }: Bench): Peer | undefined {
    if (!peer) return undefined;
    const cwd = mkdtempSync(join(product.scratch, "peer-"));
    const env = { ...product.env, AM_ROOT: join(cwd, "root"), AMQ_NO_UPDATE_CHECK: "1" };
    const created = new Peer(peer, { cwd, env });
    created.amq(["init", "--agents", "ada,bo,cy,di"]);
    return created;
  }

  private constructor(
    private readonly binary: string,
    private readonly place: { cwd: string; env: NodeJS.ProcessEnv },
  ) {}

  amq(args: readonly string[]): string {
    return runToEnd(this.binary, args, this.place);
  }

  timed(args: readonly string[]): Promise<Timed> {
    return runTimed(this.binary, args, this.place);
  }

  start(args: readonly string[]): ChildProcessWithoutNullStreams {
    return spawn(this.binary, args, this.place);
  }

  /** A process that becomes AMQ when its input ends, so that the time to fork this large one is not AMQ's. */
  primed(args: readonly string[]): ChildProcessWithoutNullStreams {
    return spawn("sh", ["-c", 'read _; exec "$@"', "sh", this.binary, ...args], this.place);
  }

  /** Runs each command so many times over, side by side, from shell loops. */
  looped(commands: readonly (readonly string[])[], times: number): Promise<Timed> {
    const loops = commands.map(
      (args) => `for _ in $(seq ${times}); do ${[this.binary, ...args].map(shellWord).join(" ")}; done &`,
    );
    return runTimed("sh", ["-c", `${loops.join("\n")}\nwait`], this.place);
  }

  /** Writes the files that AMQ's own sends and drains would leave. */
  seed(count: number, describe: (index: number) => Seed): void {
    const start = Date.now() - count;
    for (let index = 0; index < count; index++) {
      const { thread, from = "ada", to = "bo", read = true, body = BODY } = describe(index);
      const created = new Date(start + index).toISOString();
      const id = `${created.replaceAll(":", "-")}_pid1_${Math.random().toString(16).slice(2, 10)}`;
      const header = { schema: 1, id, from, to: [to], thread, subject: `Note ${index}`, created };
      const text = `---json\n${JSON.stringify(header, null, 2)}\n---\n${body}\n`;
      for (const box of [`${to}/inbox/${read ? "cur" : "new"}`, `${from}/outbox/sent`]) {
        writeFileSync(join(this.place.cwd, "root/agents", box, `${id}.md`), text, { mode: 0o600 });
      }
    }
  }
}
