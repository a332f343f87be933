import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Product } from "./product.js";
import { Site, type StoreName } from "./site.js";
import { type Goal, median, type Row, renderRow } from "./table.js";
import { runTimed, Timed } from "./timed.js";

/** What each file in `suites/` exports as `suite`. It is run once on each store. */
export type Suite = (bench: Bench) => Promise<void>;

/** Something to time. `run` counts from 0, through the warm-up too, so that each run can differ. */
export interface Task<Result> {
  /** Not timed. */
  before?(run: number): unknown;
  act(run: number): Result | Promise<Result>;
  /** Not timed. Throws unless the answer is right. */
  check(result: Result, run: number): unknown;
}

export interface Timing {
  runs?: number;
  /** Runs that do not count. A command needs four to fill its code cache. */
  warmUp?: number;
  goal?: Goal | undefined;
  /** The same work in AMQ, run turn about. */
  peer?: Task<unknown> | undefined;
}

export interface Command extends Timing, Omit<Task<string>, "act"> {
  site: Site;
  args: readonly string[] | ((run: number) => readonly string[]);
  input?: string;
  via?: Row["via"];
}

export interface Settings {
  product: Product;
  store: StoreName;
  url: string | undefined;
  /** How many messages a large store holds. */
  size: number;
  /** The Go AMQ binary. */
  peer: string | undefined;
}

/** What a suite measures with. */
export class Bench {
  readonly product: Product;
  readonly store: StoreName;
  readonly url: string | undefined;
  readonly size: number;
  readonly peer: string | undefined;
  /** `size` as words for a row. */
  readonly among: string;
  private readonly sites: Site[] = [];
  private largeSite: Promise<Site> | undefined;

  constructor({ product, store, url, size, peer }: Settings) {
    this.product = product;
    this.store = store;
    this.url = url;
    this.size = size;
    this.peer = peer;
    this.among = `among ${size.toLocaleString("en")}`;
  }

  /** What an everyday command should reach on this store. */
  get everyday(): Goal {
    return { timesNode: this.store === "nats" ? 2.5 : 1.5, mb: 80 };
  }

  async site(agents: string[] = ["ada", "bo", "cy", "di"]): Promise<Site> {
    const site = await Site.create(this.product, this.url, agents);
    this.sites.push(site);
    return site;
  }

  /** Shared by all suites: `size` read messages from ada to bo, on threads `t/0`, `t/1`… of 50 each. */
  large(): Promise<Site> {
    this.largeSite ??= this.site().then(async (site) => {
      await site.seed(this.size, (index) => ({ thread: `t/${index % Math.ceil(this.size / 50)}` }));
      return site;
    });
    return this.largeSite;
  }

  /** Times a whole `amq` process beside a bare Node, and takes its peak memory in one more run. */
  async command(work: string, command: Command): Promise<void> {
    const { site, args, input, via = "CLI", warmUp = 4, runs = 21 } = command;
    const { env, amq, scratch } = this.product;
    const file = join(scratch, "peak-memory");
    const act = (run: number): Promise<Timed> => {
      const preload = run === 0 ? ["--require", join(import.meta.dirname, "peak-memory.cjs")] : [];
      const words = typeof args === "function" ? args(run) : args;
      const options = { cwd: site.folder, env: { ...env, PEAK_MEMORY_FILE: file }, input };
      return runTimed(process.execPath, [...preload, amq, ...words], options);
    };
    const bare = (): Promise<Timed> => runTimed(process.execPath, ["-e", "0"], { cwd: scratch, env });
    await site.close();
    const [ms, nodeMs, peerMs] = await turnAbout(warmUp, runs, [
      { ...command, act },
      { act: bare, check: () => undefined },
      command.peer,
    ]);
    const mb = Number(readFileSync(file, "utf8")) / 1024;
    this.report({ work, via, ms, nodeMs, peerMs, mb, goal: command.goal });
  }

  /** Times anything else. */
  async time<Result>(work: string, via: Row["via"], task: Task<Result> & Timing): Promise<void> {
    const [ms, peerMs] = await turnAbout(task.warmUp ?? 5, task.runs ?? 51, [task, task.peer]);
    this.report({ work, via, ms, peerMs, goal: task.goal });
  }

  report(row: Omit<Row, "store">): void {
    console.log(renderRow({ ...row, store: this.store }));
  }

  async closeSites(): Promise<void> {
    for (const site of this.sites) await site.close();
  }
}

/** Each task's median. Taking turns gives all of them the same share of the machine's moods. */
async function turnAbout(
  warmUp: number,
  runs: number,
  tasks: readonly (Task<unknown> | undefined)[],
): Promise<(number | undefined)[]> {
  const times = tasks.map((): number[] => []);
  for (let run = 0; run < warmUp + runs; run++) {
    for (const [index, task] of tasks.entries()) {
      if (!task) continue;
      await task.before?.(run);
      const start = performance.now();
      const result = await task.act(run);
      const timed = result instanceof Timed ? result : undefined;
      if (run >= warmUp) times[index]?.push(timed?.ms ?? performance.now() - start);
      await task.check(timed?.output ?? result, run);
    }
  }
  return times.map(median);
}
