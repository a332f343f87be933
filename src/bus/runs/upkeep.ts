import { timeoutOf } from "../../graph/run/issue.js";
import { nodeOf, type RunState, stepAt } from "../../graph/run/state.js";
import { isGone } from "./liveness.js";
import type { Draft, OpenRun } from "./open-run.js";

/**
 * Records what only a clock or a process table can tell: a worker that has gone, a step that is overdue.
 * While workers are at a run, a step that none has claimed is in their queue, and is not late.
 */
export async function recordLapses(run: OpenRun, self?: { id: string; hasQueue: boolean }): Promise<void> {
  const lapseOf = (state: RunState): Draft | undefined => {
    if (state.ending) return undefined;
    const now = Date.now();
    const workers = Object.values(state.workers);
    const gone = workers.find((worker) => worker.id !== self?.id && isGone(worker, now));
    if (gone) return { event: { type: "release", worker: gone.id } };

    const [soonest = Infinity, first = ""] = state.deadlines[0] ?? [];
    if (soonest > now) return undefined;
    const isQueued =
      self?.hasQueue || state.claimed.some((ref) => nodeOf(state, stepAt(state, ref)).kind !== "function");
    const ref = isQueued
      ? state.claimed.find((each) => (stepAt(state, each).issue?.deadline ?? Infinity) <= now)
      : first;
    if (ref === undefined) return undefined;
    const error = `timed out after ${timeoutOf(nodeOf(state, stepAt(state, ref)))} seconds`;
    return { event: { type: "fail", ref, overdue: true, failure: { error } } };
  };
  while (lapseOf(run.state) && (await run.commit(lapseOf)));
}
