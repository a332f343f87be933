import { PAGE, type Pages, type StoredEntry, type ThreadInfo, type ThreadKey } from "../port.js";
import { batchesOf } from "./batches.js";
import { idOf, type StreamMessage } from "./layout.js";
import type { Link } from "./link.js";
import { type Range, Stream } from "./stream.js";
import type { Subjects } from "./subjects.js";

/** Reads the log stream, which has a subject for each thread. */
export class Log {
  readonly stream: Stream;

  constructor(
    link: Link,
    readonly subjects: Subjects,
  ) {
    this.stream = new Stream(link, subjects.logStream);
  }

  async head(key: ThreadKey): Promise<number> {
    return (await this.stream.last(this.subjects.thread(key)))?.seq ?? 0;
  }

  /** What a pointer points at: the thread's first entry after a position, whoever won that place. */
  async entryAfter(key: ThreadKey, after: number): Promise<StoredEntry | undefined> {
    const message = await this.stream.next(this.subjects.thread(key), after);
    return message && toEntry(key, message);
  }

  async *thread(key: ThreadKey, range: Range): Pages<StoredEntry> {
    for await (const page of this.stream.range(this.subjects.thread(key), range))
      yield page.map((message) => toEntry(key, message));
  }

  /** The last `count` entries of a thread that come after a position. */
  async *tail(key: ThreadKey, after: number, count: number): Pages<StoredEntry> {
    let tail: StoredEntry[] = [];
    for (const window of windowsBack(await this.head(key), after, count)) {
      if (tail.length >= count) break;
      let earlier: StoredEntry[] = [];
      for await (const page of this.thread(key, window))
        earlier = earlier.concat(page).slice(tail.length - count);
      tail = earlier.concat(tail);
    }
    yield* batchesOf(tail, PAGE.most);
  }

  /** The entries of one session, or of all. */
  async *scan(session: string | undefined, range: Range): Pages<StoredEntry> {
    for await (const page of this.stream.range(this.subjects.threads(session), range)) {
      const entries = page.flatMap((message) => {
        const key = this.subjects.threadOf(message.subject);
        return key ? [toEntry(key, message)] : [];
      });
      if (entries.length > 0) yield entries;
    }
  }

  async threads(session?: string, family?: string): Promise<ThreadInfo[]> {
    const counts = await this.stream.subjectCounts(this.subjects.threads(session, family));
    return [...counts].flatMap(([subject, count]) => {
      const key = this.subjects.threadOf(subject);
      return key ? [{ ...key, count }] : [];
    });
  }

  /** Looks back through the end of the log while that is cheaper than asking for each thread's head. */
  async recentThreads(session: string, limit: number): Promise<(ThreadInfo & { head: number })[]> {
    const threads = await this.threads(session);
    const heads = new Map<string, number>();
    const end = threads.length > limit ? await this.stream.lastSequence() : 0;
    for (const window of windowsBack(end, Math.max(end - 4 * threads.length, 0), 2 * limit)) {
      if (heads.size >= limit) break;
      for await (const page of this.scan(session, window)) {
        for (const { thread, position } of page)
          heads.set(thread, Math.max(heads.get(thread) ?? 0, position));
      }
    }
    const unseen = heads.size >= limit ? [] : threads.filter(({ thread }) => !heads.has(thread));
    for (const batch of batchesOf(unseen, PAGE.first)) {
      await Promise.all(batch.map(async (info) => heads.set(info.thread, await this.head(info))));
    }
    return threads
      .map((info) => ({ ...info, head: heads.get(info.thread) ?? 0 }))
      .filter(({ head }) => head > 0)
      .sort((one, other) => other.head - one.head)
      .slice(0, limit);
  }
}

/** JetStream cannot read backwards, so this gives ever wider ranges, from `end` back to `floor`. */
function* windowsBack(end: number, floor: number, firstSpan: number): Generator<Range> {
  for (let until = end, span = Math.max(firstSpan, 1); until > floor; span *= 4) {
    const after = Math.max(until - span, floor);
    yield { after, until };
    until = after;
  }
}

function toEntry({ session, thread }: ThreadKey, message: StreamMessage): StoredEntry {
  return { session, thread, position: message.seq, id: idOf(message), envelope: message.data };
}
