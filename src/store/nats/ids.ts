import type { LoadedEntry, NewEntry, StoredEntry } from "../port.js";
import { withoutDoubt } from "./failures.js";
import { decodeIdPointers, type IdPointer } from "./layout.js";
import type { Log } from "./log.js";
import type { Stream } from "./stream.js";

/** Far more attempts at one message than can be under way at once. */
const MAX_POINTERS = 64;

/** A new entry, or one from another store. */
export type Placed = NewEntry & Partial<LoadedEntry>;

export interface Located {
  entry: StoredEntry;
  pointer: IdPointer;
}

/** `renewed` is `reserved` after an earlier attempt, whose pointers may still be about. */
export type Reservation = "reserved" | "renewed" | "duplicate" | "conflict";

/** The index by id. A pointer leaves it only once another entry has taken the place that it names. */
export class Ids {
  constructor(
    private readonly log: Log,
    private readonly state: Stream,
  ) {}

  async locate(session: string, id: string): Promise<Located | undefined> {
    return (await this.examine(session, id)).stored;
  }

  /**
   * Adds the place after `after` to the entry's pointers, unless its id is stored. `head` is a position
   * on its thread that was read before this call; the commit must fail if the thread has moved since.
   */
  async reserve(entry: Placed, after: number, head: number): Promise<Reservation> {
    const { session, id, thread, urgent, states } = entry;
    const own: IdPointer = { thread, after, to: [...entry.recipients], urgent, states };
    if (await this.write(entry, [own], 0)) return "reserved";
    const { stored, open, revision } = await this.examine(session, id);
    if (stored) return "duplicate";
    // A place before the head is taken, so that answer came from a leader that has been replaced.
    if (open.some((pointer) => pointer.thread === thread && pointer.after < head)) return "conflict";
    const others = open.filter((pointer) => pointer.thread !== thread || pointer.after !== after);
    return (await this.write(entry, [...others, own].slice(-MAX_POINTERS), revision))
      ? "renewed"
      : "conflict";
  }

  private async examine(
    session: string,
    id: string,
  ): Promise<{ stored: Located | undefined; open: IdPointer[]; revision: number }> {
    const record = await this.state.last(this.log.subjects.id(session, id));
    const places = await Promise.all(
      decodeIdPointers(record)
        .slice(-MAX_POINTERS)
        .map(async (pointer) => {
          return {
            pointer,
            entry: await this.log.entryAfter({ session, thread: pointer.thread }, pointer.after),
          };
        }),
    );
    return {
      stored: places.find((place): place is Located => place.entry?.id === id),
      open: places.filter(({ entry }) => !entry).map(({ pointer }) => pointer),
      revision: record?.seq ?? 0,
    };
  }

  private async write({ session, id }: NewEntry, pointers: IdPointer[], revision: number): Promise<boolean> {
    try {
      const subject = this.log.subjects.id(session, id);
      return (await this.state.put(subject, JSON.stringify(pointers), revision)) !== undefined;
    } catch (error) {
      // Whatever became of the pointer, the entry has not been sent.
      throw withoutDoubt(error);
    }
  }
}
