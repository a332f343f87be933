import { usageError } from "../../core/errors.js";
import { namedLenses, namesIn } from "./review.js";

export const SPECIALISTS: readonly string[] = [
  "adventurer",
  "architect",
  "planner",
  "diagnose",
  "builder",
  "writer",
  "reviewer",
];
export const PATTERNS: ReadonlyMap<string, string> = new Map([
  ["explore", "map unfamiliar code"],
  ["decide", "weigh options and recommend one"],
  ["plan", "break a goal into phases"],
  ["build", "survey, design, plan, build and review"],
  ["bugfix", "diagnose, fix and review"],
  ["diagnose", "find a root cause and change nothing"],
  ["document", "write one whole document"],
  ["speculate", "put one question to several specialists"],
  ["experiment", "test a hypothesis with a prototype"],
  ["review", "review a change through several lenses"],
]);
const MAX_AREAS = 40;

/** The inputs whose rules a graph's `input` cannot state. A pattern passes those that it has. */
export interface StartInputs {
  lenses?: string;
  specialists?: string;
  areas?: unknown;
  mode?: string;
  risk?: string;
}

/** Refuses in a run's first step what would otherwise fail after agents have been paid for. */
export function checkInputs({ lenses = "auto", specialists, areas = [], mode, risk }: StartInputs): void {
  namedLenses(lenses);
  const panel = specialists === undefined ? undefined : namesIn(specialists, SPECIALISTS, "specialists");
  if (panel && (panel.length < 2 || panel.length > 5)) {
    throw usageError(
      "GRAPH_INPUT",
      `A question goes to 2 to 5 distinct specialists, not ${panel.length}.`,
      "Write it like specialists=adventurer,architect.",
    );
  }
  if (
    !Array.isArray(areas) ||
    areas.length > MAX_AREAS ||
    areas.some((area) => typeof area !== "string" || area.trim() === "")
  ) {
    throw usageError(
      "GRAPH_INPUT",
      `areas is a JSON list of up to ${MAX_AREAS} questions.`,
      `Write it like areas='["storage","login"]'.`,
    );
  }
  if (mode === "blitz" && risk === "high") {
    throw usageError(
      "GRAPH_INPUT",
      "risk=high needs a reviewed design, and mode=blitz has none.",
      "Leave one of them out.",
    );
  }
}
