/** "Did you mean …?" for the nearest of `known`, followed by a short list of them. */
export async function suggest(given: string, known: readonly string[], plural: string): Promise<string> {
  if (known.length === 0) return `There are no ${plural} yet.`;
  const { closest, distance } = await import("fastest-levenshtein");
  const nearest = closest(given.toLowerCase(), known);
  // Most of a name must match for it to be a slip of the hand.
  const isNear =
    distance(given.toLowerCase(), nearest) <= Math.ceil(Math.max(given.length, nearest.length) / 2);
  const shown = known.length > 12 ? [...known.slice(0, 12), "…"] : known;
  return `${isNear ? `Did you mean "${nearest}"? ` : ""}The ${plural} are: ${shown.join(", ")}.`;
}
