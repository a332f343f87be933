import type { Builtin, Pack } from "../../bus/runs/extensions.js";
import { changesSince, readTree } from "../../bus/runs/tree.js";
import { usageError } from "../../core/errors.js";
import type { Json, JsonObject } from "../../graph/json.js";
import type { Tree } from "../../graph/run/events.js";
import { coverageProblems, type Decision } from "../decisions.js";
import { builtin, check, problems } from "../extend.js";
import { bullets } from "../markdown.js";
import { type Change, measureChange } from "./diff.js";
import { checkInputs, SPECIALISTS, type StartInputs } from "./inputs.js";
import { type Advance, advanceFrom, type Cursor, cursorAt, type Plan, planProblems } from "./phases.js";
import { type ProjectFiles, readProjectFiles } from "./project.js";
import { type Ruling, rule, rulingsIn } from "./repairs.js";
import {
  type Classification,
  chooseLenses,
  describeIssue,
  dimensionProblems,
  type Issue,
  mergeIssues,
  namesIn,
  type Review,
  reviewProblems,
  type TriagedIssue,
} from "./review.js";

export interface Triage {
  issues: TriagedIssue[];
  escalated: TriagedIssue[];
}

/** The ruling on a review, with what has been closed in every round so far. */
interface Outcome extends Ruling {
  dismissed: string[];
}

const project: Builtin = builtin<StartInputs & { watch?: boolean }>((inputs, { repo, place }) => {
  checkInputs(inputs);
  return { ...readProjectFiles(repo), ...(inputs.watch && { tree: readTree(place) }) };
});

/** With a `range`, even an empty one, the change was there before the run, and there has to be one. */
const measure: Builtin = builtin<{ start: Tree; range?: string }>(({ start, range }, { place, round }) => {
  const change = measureChange(place, range === "" ? { ...start, dirty: [] } : start, range);
  if (range === undefined || round > 1 || change.files.length > 0) return change;
  const where = range === "" ? "the working tree has no uncommitted change" : `${range} changes nothing`;
  throw usageError(
    "NOTHING_TO_REVIEW",
    `There is nothing to review: ${where}.`,
    "Name commits with range=main..HEAD.",
  );
});

const triage: Builtin = builtin<{ found: (Issue & { instance: string })[] }>(({ found }) => {
  const issues = mergeIssues(found);
  const escalated = issues.filter((issue) => issue.triage === "escalate");
  return {
    issues,
    escalated,
    question: bullets(escalated.map((issue) => `${issue.id}: ${describeIssue(issue)}`)),
  };
});

const outcome: Builtin = builtin<{
  triage: Triage;
  decisions: Decision[] | null;
  before: Outcome | null;
  thinker?: Json;
}>(({ triage, decisions, before, thinker }, { read }) => {
  const issues = triage.issues.map((issue) => {
    const decision = decisions?.find(({ id }) => id === issue.id);
    if (decision === undefined) return issue;
    const summary =
      `${issue.summary} (The user chose to ${decision.choice} it. ${decision.reason ?? ""}`.trim();
    return { ...issue, triage: decision.choice as Issue["triage"], summary: `${summary})` };
  });
  const closed = issues.filter((issue) => issue.triage === "dismiss").map(describeIssue);
  const open = issues.filter((issue) => issue.triage === "fix");
  return {
    ...rule(read, open, Boolean(thinker)),
    dismissed: [...new Set([...(before?.dismissed ?? []), ...closed])],
    ...(closed.length > 0 && { comment: `Closed without a change:\n${bullets(closed)}` }),
  };
});

function objectionsIn(review: Review | null): Issue[] {
  return review?.verdict === "requires-changes"
    ? review.issues.filter((issue) => issue.triage !== "dismiss")
    : [];
}

const report: Builtin = builtin<{ start: Tree; mode?: string }>(({ start, mode }, { read, place }) => {
  const rulings = rulingsIn(read);
  const stuck = rulings.find(({ action }) => action === "stuck");
  const review = read("outcome") as Outcome | undefined;
  const common = {
    files: [...changesSince(place, start).keys()],
    repairs: rulings[0]?.tried ?? [],
    dismissed: review?.dismissed ?? [],
  };
  if (stuck) {
    const needed = stuck.issues.some(({ cause }) => cause === "design")
      ? "A decision on the design, which the rounds so far did not settle."
      : "Someone who looks at why the repairs fail, or a decision to accept these issues.";
    return { status: "blocked", ...common, blocks: stuck.issues.map(describeIssue), needed };
  }
  if (mode === "sonar")
    return {
      status: "researched",
      survey: read("survey"),
      design: read("design"),
      plan: read("strategy"),
      ...common,
    };
  if (review === undefined) return { status: "unreviewed", ...common };
  return { status: review.dismissed.length > 0 ? "approved-with-observations" : "approved", ...common };
});

const areas: Builtin = builtin<{ task: string; areas: string[]; project: ProjectFiles }>(
  ({ task, areas, project }) =>
    (areas.length > 0 ? areas : [task]).map((question, index) => ({
      question,
      workflow: index === 0 ? project.workflow : "",
    })),
);

/** One map from several: each list holds every area's entries. */
const joinMaps: Builtin = builtin<{ maps: JsonObject[]; areas: { question: string }[] }>(
  ({ maps, areas }) => {
    const fields = [
      "key_files",
      "call_chains",
      "data_flow",
      "discoveries",
      "not_found",
      "next_focus",
      "assumptions",
    ];
    const entriesOf = (field: string): Json[] => [...new Set(maps.flatMap((map) => map[field] ?? []))];
    return {
      areas: areas.map(({ question }) => question),
      ...Object.fromEntries(fields.map((field) => [field, entriesOf(field)])),
    };
  },
);

interface Judgement extends Review {
  outcome: string;
  evidence: string[];
}

export const pack: Pack = {
  builtins: {
    project,
    measure,
    triage,
    outcome,
    report,
    areas,
    "join-maps": joinMaps,
    panel: builtin<{ specialists: string }>(({ specialists }) =>
      namesIn(specialists, SPECIALISTS, "specialists").map((name) => ({ name })),
    ),
    lenses: builtin<{ lenses: string; flags: Classification | null; lines: number }>(
      ({ lenses, flags, lines }) => chooseLenses(lenses, flags, lines),
    ),
    flaws: builtin(
      (_, { read }) => rulingsIn(read).find(({ action }) => action === "redesign")?.issues ?? [],
    ),
    vetted: builtin<{ review: Review }>(({ review }, { read }) => {
      const flaws = objectionsIn(review).map((issue): Issue => ({ ...issue, cause: "design" }));
      return rule(read, flaws, true);
    }),
    cursor: builtin<{ task: string; plan: Plan | null; last: Advance | null }>(({ task, plan, last }) =>
      cursorAt(task, plan, last),
    ),
    advance: builtin<{ cursor: Cursor; review: Review | null }>(({ cursor, review }, { read }) =>
      advanceFrom(cursor, rule(read, objectionsIn(review), true), read(`phase-${cursor.specialist}`) ?? null),
    ),
    conclude: builtin<{ claim: string; judgement: Judgement; change: Change; revert: Json }>(
      ({ claim, judgement, change, revert }) => ({
        claim,
        outcome: judgement.outcome,
        evidence: judgement.evidence,
        prototype_files: change.files,
        reverted: revert !== null,
      }),
    ),
  },
  checks: {
    options: check<{ options: { name: string }[]; recommendation: string }>(({ options, recommendation }) =>
      problems(
        (options.length < 2 || options.length > 4) && `give 2 to 4 options, not ${options.length}`,
        options.filter(({ name }) => name === recommendation).length !== 1 &&
          "recommendation must be the name of exactly one option",
      ),
    ),
    plan: check(planProblems),
    lens: check<Review>((review, { instance }) => [
      ...reviewProblems(review),
      ...(instance === "general" ? dimensionProblems(review) : []),
    ]),
    gate: check<Review>((review) => [
      ...reviewProblems(review),
      ...problems(
        review.issues.some((issue) => issue.triage === "escalate") &&
          "this step has no question to the user: label each issue fix or dismiss",
      ),
    ]),
    proof: check<Review>(({ proof }) => reviewProblems({ verdict: "approved", issues: [], proof })),
    escalation: check<{ decisions: Decision[] }>(({ decisions }, { read }) =>
      coverageProblems(
        (read("triage") as unknown as Triage).escalated.map(({ id }) => id),
        decisions,
      ),
    ),
    reverted: check((_, { read, place }) => {
      const left = [...changesSince(place, read("project.tree") as unknown as Tree).keys()];
      return problems(
        left.length > 0 && `these still differ from how they were before the prototype: ${left.join(", ")}`,
      );
    }),
  },
};
