import { renderAge } from "../../src/core/age.js";
import type { GateSummary } from "../../src/gate/summary.js";
import { visible } from "./visible.js";

export function ago(seconds: number): string {
  return seconds < 60 ? "just now" : `${renderAge(seconds)} ago`;
}

/** The page says in its own words that approval is asked for. */
export function gateTitle({ subject, topic }: GateSummary): string {
  return visible(subject.replace(/^(APPROVAL|QUESTION):\s*/, "") || topic);
}

export function capitalised(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
