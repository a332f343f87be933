import type { JetStreamPublishOptions } from "@nats-io/jetstream";
import { headers } from "@nats-io/transport-node";
import type { NewEntry, Pages, StoredEntry, ThreadInfo, ThreadKey } from "../port.js";
import { decodeJson, ID_HEADER, type IdPointer, idPointerSchema } from "./layout.js";
import { type Clients, Stream, type StreamMessage } from "./stream.js";
import type { Subjects } from "./subjects.js";

export interface Located {
  entry: StoredEntry;
  pointer: IdPointer;
}

/** The log stream, and the index by id that points into it. */
export class Log {
  readonly entries: Stream;
  readonly state: Stream;

  constructor(
    clients: Clients,
    readonly subjects: Subjects,
  ) {
    this.entries = new Stream(clients, subjects.logStream);
    this.state = new Stream(clients, subjects.stateStream);
  }

  async head(key: ThreadKey): Promise<number> {
    return (await this.entries.last(this.subjects.thread(key)))?.seq ?? 0;
  }

  /** What a pointer points at: the thread's first entry after a position, whoever won that place. */
  async entryAfter(key: ThreadKey, after: number): Promise<StoredEntry | undefined> {
    const message = await this.entries.next(this.subjects.thread(key), after);
    return message && this.toEntry(message);
  }

  async *range(subject: string, after: number): Pages<StoredEntry> {
    for await (const page of this.entries.range(subject, after))
      yield page.map((message) => this.toEntry(message));
  }

  async threads(session?: string, family?: string): Promise<ThreadInfo[]> {
    const counts = await this.entries.subjectCounts(this.subjects.threads(session, family));
    return counts.map(([subject, count]) => ({ ...this.subjects.threadOf(subject), count }));
  }

  async locate(session: string, id: string): Promise<Located | undefined> {
    const pointer = decodeJson(idPointerSchema, await this.state.last(this.subjects.id(session, id)));
    const entry = pointer && (await this.entryAfter({ session, thread: pointer.thread }, pointer.after));
    return pointer && entry?.id === id ? { entry, pointer } : undefined;
  }

  /** Points the index at the place after `head`, unless the id is stored or that place is already gone. */
  async reserveId(entry: NewEntry, head: number): Promise<"reserved" | "duplicate" | "conflict"> {
    if (await this.pointId(entry, head, 0)) return "reserved";
    const current = await this.state.last(this.subjects.id(entry.session, entry.id));
    const pointer = decodeJson(idPointerSchema, current);
    if (pointer) {
      const taken = await this.entryAfter({ session: entry.session, thread: pointer.thread }, pointer.after);
      if (taken?.id === entry.id) return "duplicate";
      // Another attempt at this message saw a later head and may yet win.
      if (!taken && pointer.thread === entry.thread && pointer.after > head) return "conflict";
    }
    return (await this.pointId(entry, head, current?.seq ?? 0)) ? "reserved" : "conflict";
  }

  async pointId(entry: NewEntry, after: number, expected?: number): Promise<boolean> {
    const pointer: IdPointer = {
      thread: entry.thread,
      after,
      to: [...entry.recipients],
      urgent: entry.urgent,
    };
    const subject = this.subjects.id(entry.session, entry.id);
    return (await this.state.put(subject, JSON.stringify(pointer), expected)) !== undefined;
  }

  commit(entry: NewEntry, options: Partial<JetStreamPublishOptions>): Promise<number | undefined> {
    const header = headers();
    header.set(ID_HEADER, encodeURIComponent(entry.id));
    return this.entries.publish(this.subjects.thread(entry), entry.envelope, { ...options, headers: header });
  }

  private toEntry(message: StreamMessage): StoredEntry {
    const key = this.subjects.threadOf(message.subject);
    return { ...key, position: message.seq, id: idOf(message), envelope: message.data };
  }
}

function idOf(message: StreamMessage): string {
  try {
    return decodeURIComponent(message.headers?.get(ID_HEADER) ?? "") || `position-${message.seq}`;
  } catch {
    return `position-${message.seq}`;
  }
}
