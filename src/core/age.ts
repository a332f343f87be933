import { countOf } from "./text.js";

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

/** Whole seconds since a time; 0 for one that is missing, unreadable or still to come. */
export function secondsSince(time: string | number | undefined): number {
  return Math.max(Math.round((Date.now() - new Date(time ?? "").getTime()) / 1000) || 0, 0);
}

export function renderAge(seconds: number): string {
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? ["second", 1];
  return countOf(Math.floor(seconds / size), unit);
}
