import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

/** A command's output with its own time, which stands in for that of the task that ran it. */
export class Timed {
  constructor(
    readonly output: string,
    readonly ms: number,
  ) {}
}

let stopwatch: ChildProcess | undefined;

/** One at a time. Any exit but 0 is an error. */
export async function runTimed(
  command: string,
  args: readonly string[],
  options: { cwd: string; env: NodeJS.ProcessEnv; input?: string | undefined },
): Promise<Timed> {
  stopwatch ??= fork(join(import.meta.dirname, "stopwatch.cjs"), {
    execArgv: ["--expose-gc", "--single-threaded-gc"],
  });
  stopwatch.send({ command, args, options });
  const [{ ms, status, stdout, stderr }] = await once(stopwatch, "message");
  if (status !== 0) throw new Error(`${command} ${args.join(" ").slice(0, 300)} exited ${status}: ${stderr}`);
  return new Timed(stdout, ms);
}
