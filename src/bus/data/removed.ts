import type { Store, ThreadKey } from "../../store/port.js";

/** Where archiving notes the positions that it empties. They mean nothing in another store. */
export const REMOVED_SPACE = "removed";

/** Keeps each record far below a NATS server's payload limit. */
const POSITIONS_PER_RECORD = 20_000;

export interface Removal extends ThreadKey {
  positions: number[];
}

export async function noteRemoval(store: Store, { session, thread, positions }: Removal): Promise<void> {
  for (let start = 0; start < positions.length; start += POSITIONS_PER_RECORD) {
    const part = { session, thread, positions: positions.slice(start, start + POSITIONS_PER_RECORD) };
    await store.putRecord(REMOVED_SPACE, String(positions[start]), JSON.stringify(part));
  }
}

export async function removals(store: Store): Promise<Removal[]> {
  return (await store.records(REMOVED_SPACE)).flatMap(({ value }) => {
    try {
      const removal = JSON.parse(value);
      return Array.isArray(removal.positions) ? [removal] : [];
    } catch {
      // Any client of a server can write a record, and one that makes no sense excuses no gap.
      return [];
    }
  });
}

/** One thread of one session, as a key for maps. */
export function threadName({ session, thread }: ThreadKey): string {
  return `${session}/${thread}`;
}
