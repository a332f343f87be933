import { GatepostError } from "../../core/errors.js";
import { shellWord } from "../../core/text.js";
import type { GivenLimits } from "../../graph/inputs.js";
import { describeIssued, type Envelope, envelopeOf, type IssuedNode } from "../../graph/run/envelope.js";
import { MAX_MISSES } from "../../graph/run/fold.js";
import { mayAnswer } from "../../graph/run/rules.js";
import { actorOf, findStep, kindOf, type RunState, type Step, stepAt } from "../../graph/run/state.js";
import type { Bus } from "../bus.js";
import { refreshMirror } from "./context.js";
import { Crew, type Job, untilAborted } from "./crew.js";
import type { Answerer } from "./exec.js";
import { issueReady } from "./issuing.js";
import { writeLocal } from "./local.js";
import { raiseLimits } from "./next.js";
import { type Caller, OpenRun } from "./open-run.js";
import { postFor } from "./results.js";
import { closeGates, settleGates } from "./signed-steps.js";
import { readTree } from "./tree.js";
import { recordLapses } from "./upkeep.js";

export const DEFAULT_JOBS = 4;

export interface WorkOptions extends Caller {
  /** Answers agent steps, and the human steps that belong to the driver. */
  answer: Answerer;
  /** Puts a question to the person. Without it, such steps wait for `amq graph result`. */
  ask?: Answerer | undefined;
  /** Lets the person sign the gate of an `actor: user` step. It is offered each gate once. */
  sign?: ((node: IssuedNode, signal: AbortSignal) => Promise<void>) | undefined;
  /** How many steps `answer` has at once. */
  jobs?: number | undefined;
  /** How long after this worker's last sign of life another machine may take its steps. */
  leaseMs?: number | undefined;
  limits?: GivenLimits | undefined;
  /** With false, return as soon as only a person can move the run. */
  wait?: boolean | undefined;
  /** Told once about each question or obstacle that the worker is waiting on. */
  onWaiting?: ((reason: IssuedNode | GatepostError) => void) | undefined;
  signal?: AbortSignal | undefined;
}

type Lane = "answer" | "ask";

/** Drives a run until it ends, beside any other workers. */
export async function workRun(bus: Bus, id: string, options: WorkOptions): Promise<Envelope> {
  const run = await OpenRun.open(bus, id, options);
  await raiseLimits(run, options.limits);
  const shift = new Shift(run, options);
  try {
    while (await shift.turn());
  } finally {
    await shift.crew.close();
  }
  await closeGates(run);
  await refreshMirror(run);
  if (shift.crew.error) throw shift.crew.error;
  return envelopeOf(run.state, { handle: run.me });
}

class Shift {
  readonly crew: Crew;
  private readonly mentioned = new Set<string>();
  private hasQueue = true;

  constructor(
    private readonly run: OpenRun,
    private readonly options: WorkOptions,
  ) {
    this.crew = new Crew(run, options.leaseMs);
  }

  /** Does what can be done now, then waits. Returns false when the worker should stop. */
  async turn(): Promise<boolean> {
    const { run, crew, options } = this;
    if (run.state.ending || options.signal?.aborted) return false;
    if (crew.error) {
      // Answers on their way have been paid for, so they are seen in before the error is reported.
      if (crew.busy("answer") + crew.busy("function") === 0) return false;
    } else {
      const { moved, obstacle } = await issueReady(run, crew, { drives: true });
      if (moved || (await settleGates(run))) return true;
      await this.claim();
      if (obstacle?.code === "GRAPH_UNTRUSTED" && run.startedHere && crew.busy() === 0) throw obstacle;
      if (obstacle) this.mention(obstacle.message, obstacle);
      this.offerQuestions();
      if (options.wait === false && crew.busy() === 0 && run.state.claimed.length === 0) return false;
      await refreshMirror(run);
    }
    if (run.state.ending) return false;
    await crew.pause();
    await recordLapses(run, { id: crew.worker.id, hasQueue: this.hasQueue });
    return true;
  }

  private laneOf(state: RunState, step: Step): Lane | undefined {
    const actor = actorOf(state, step);
    if (actor === "user" || !mayAnswer(state, step, this.run.me)) return undefined;
    if (actor !== "relay") return "answer";
    return this.options.ask && "ask";
  }

  private async claim(): Promise<void> {
    const { run, crew, options } = this;
    let taken: [string, Lane][] = [];
    await run.commit((state) => {
      const free = {
        answer: (options.jobs ?? DEFAULT_JOBS) - crew.busy("answer"),
        ask: options.ask ? 1 - crew.busy("ask") : 0,
      };
      const hasPeople = state.setup.graph.nodes.some(({ kind, on_fail }) => kind === "human" || on_fail);
      taken = [];
      for (const ref of state.ending ? [] : state.open) {
        if (free.answer <= 0 && (free.ask <= 0 || !hasPeople)) break;
        const step = stepAt(state, ref);
        const lane = this.laneOf(state, step);
        if (lane === undefined || free[lane] <= 0 || crew.has(step)) continue;
        free[lane]--;
        taken.push([ref, lane]);
      }
      this.hasQueue = free.answer <= 0;
      if (taken.length === 0) return undefined;
      const refs = taken.map(([ref]) => ref);
      const tree = refs.some((ref) => stepAt(state, ref).issue?.paths) ? readTree(run) : undefined;
      return { event: { type: "claim", refs, worker: crew.worker, tree } };
    });
    for (const [ref, lane] of taken) {
      const step = findStep(run.state, ref);
      if (step?.issue?.worker === crew.worker.id) crew.start(step, lane, (job) => this.perform(job, lane));
    }
  }

  private async perform(job: Job, lane: Lane): Promise<void> {
    const { run } = this;
    const answerer = this.options[lane] as Answerer;
    // Each step is answered by a process of its own, and so by an author of its own.
    const by = lane === "answer" ? `${job.worker}/${job.ticket}` : undefined;
    let lastAnswer: string | undefined;
    for (let attempt = 1; ; attempt++) {
      const node = describeIssued(run.state, stepAt(run.state, job.ref));
      const assignment = { run: run.id, repo: run.repo, node, lastAnswer, signal: job.signal };
      const reply = await untilAborted(answerer(assignment), job.signal);
      lastAnswer = "text" in reply ? reply.text : undefined;
      const outcome = "text" in reply ? reply : { failure: { error: reply.fail } };
      const problem = await postFor(run, job, { ...outcome, by }).catch((error: unknown) => {
        throw withSavedAnswer(run, job, lastAnswer, error);
      });
      if (problem === undefined) return;
      if (lane === "answer" && attempt >= MAX_MISSES) {
        throw new GatepostError(
          "failure",
          "PARSE_FAILED",
          `${attempt} answers to ${job.ref} were turned down; the last: ${problem}`,
          {
            next: `The step is still open. Read it with: amq graph next ${run.id}`,
            details: { run: run.id, node: job.ref, attempt, retry: true },
          },
        );
      }
    }
  }

  /** Offers each gate for signing, or else says once that a step waits for a person. */
  private offerQuestions(): void {
    const { run, crew, options } = this;
    const { state } = run;
    if (state.ending || crew.busy("answer") > 0) return;
    for (const step of state.open.map((ref) => stepAt(state, ref))) {
      if (kindOf(state, step) !== "human" || this.laneOf(state, step) !== undefined) continue;
      const node = describeIssued(state, step);
      const key = `${step.issue?.ticket} ${step.misses}`;
      const { sign } = options;
      if (node.gate === undefined || sign === undefined || this.mentioned.has(`signed ${key}`)) {
        if (!crew.has(step)) this.mention(key, node);
      } else if (crew.busy("gate") + crew.busy("ask") === 0) {
        this.mentioned.add(`signed ${key}`);
        crew.start(step, "gate", ({ signal }) => untilAborted(sign(node, signal), signal));
      }
    }
  }

  private mention(key: string, reason: IssuedNode | GatepostError): void {
    if (!this.mentioned.has(key)) this.options.onWaiting?.(reason);
    this.mentioned.add(key);
  }
}

/** An answer that could not be posted is kept in a file, so that nobody has to pay for it twice. */
function withSavedAnswer(run: OpenRun, job: Job, answer: string | undefined, error: unknown): unknown {
  if (answer === undefined || !(error instanceof GatepostError)) return error;
  const file = writeLocal(run.bus, run.id, `answer-${job.ticket}.txt`, answer);
  const post = `amq graph result ${run.id} ${shellWord(job.ref)} --by ${job.worker} --file ${shellWord(file)}`;
  return new GatepostError(error.fault, error.code, error.message, {
    next: `${error.next ?? ""} The answer is saved; post it with: ${post}`.trim(),
    details: { ...error.details, answer: file },
    cause: error,
  });
}
