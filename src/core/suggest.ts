/** "Did you mean …?" for the nearest of `known`, followed by a short list of them. */
export async function suggest(given: string, known: readonly string[], plural: string): Promise<string> {
  if (known.length === 0) return `There are no ${plural} yet.`;
  const { closest } = await import("fastest-levenshtein");
  const shown = known.length > 12 ? [...known.slice(0, 12), "…"] : known;
  return `Did you mean "${closest(given.toLowerCase(), known)}"? The ${plural} are: ${shown.join(", ")}.`;
}
