import type { Entry } from "./entry.js";

/** The sender of the message that an archive leaves on a thread, in place of those that it took. */
export const ARCHIVIST = "_archive";

export function isArchiveMark({ payload, flaw }: Pick<Entry, "payload" | "flaw">): boolean {
  return payload.from === ARCHIVIST && payload.to.length === 0 && !flaw;
}
