const UNSEEN = /(?:(?![\t\n\r])[\p{Cc}\p{Default_Ignorable_Code_Point}\u2028\u2029]){1,1000}/gu;
/** What emoji and joining scripts need: at most one selector and one joiner in a row. */
const HARMLESS = /^[\ufe0e\ufe0f]?[\u200c\u200d]?$/;

/** Spells out the characters that an agent would read and a person could not see, or that reorder text. */
export function visible(text: string): string {
  const spell = (character: string): string =>
    `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`;
  return text
    .replace(/^\ufeff/, "")
    .replace(UNSEEN, (run) => (HARMLESS.test(run) ? run : [...run].map(spell).join("")));
}
