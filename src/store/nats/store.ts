import { type GatepostError, usageError } from "../../core/errors.js";
import { MAX_ENVELOPE_BYTES } from "../../core/limits.js";
import {
  type AppendResult,
  collect,
  type Delivery,
  type DeliveryState,
  type InboxItem,
  type InboxKey,
  type InboxQuery,
  type Interest,
  type LoadedEntry,
  type NewEntry,
  PAGE,
  type Pages,
  type Store,
  type StoredEntry,
  type StoredRecord,
  type ThreadInfo,
  type ThreadKey,
} from "../port.js";
import type { ServerSettings } from "../server.js";
import { Appender } from "./appender.js";
import { batchesOf } from "./batches.js";
import { serverFailure } from "./failures.js";
import { Ids } from "./ids.js";
import { Inboxes } from "./inboxes.js";
import type { StreamMessage } from "./layout.js";
import { Link } from "./link.js";
import { Loader } from "./loader.js";
import { Log } from "./log.js";
import { provision } from "./provision.js";
import { Queues } from "./queues.js";
import { Stream } from "./stream.js";
import { fromToken, Subjects } from "./subjects.js";
import { deletesInAnyOrder } from "./versions.js";

/** Room in a publish for its headers. */
const HEADER_BYTES = 1024;

/** The store for teams: four JetStream streams for each project. */
export class NatsStore implements Store {
  readonly maxEnvelopeBytes: number;
  private readonly state: Stream;
  private readonly log: Log;
  private readonly ids: Ids;
  private readonly inboxes: Inboxes;
  private readonly appender: Appender;
  private readonly loader: Loader;

  static async open(settings: ServerSettings, { create }: { create?: boolean } = {}): Promise<NatsStore> {
    const link = await Link.open(settings);
    try {
      const subjects = new Subjects(settings.namespace);
      const { num_replicas } = await provision(link, subjects, { create, replicas: settings.replicas });
      return new NatsStore(settings, link, subjects, num_replicas);
    } catch (error) {
      await link.close();
      throw serverFailure(settings, error);
    }
  }

  private constructor(
    private readonly settings: ServerSettings,
    private readonly link: Link,
    private readonly subjects: Subjects,
    replicas: number,
  ) {
    this.maxEnvelopeBytes = Math.min(link.info.max_payload - HEADER_BYTES, MAX_ENVELOPE_BYTES);
    this.state = new Stream(link, subjects.stateStream);
    this.log = new Log(link, subjects);
    this.ids = new Ids(this.log, new Stream(link, subjects.idStream));
    const boxes = new Stream(link, subjects.boxStream);
    this.inboxes = new Inboxes(this.log, this.ids, boxes, this.state, deletesInAnyOrder(link.info.version));
    this.appender = new Appender(this.log, this.ids, this.inboxes, new Queues(link, boxes, subjects));
    this.loader = new Loader(this.log, this.ids, this.inboxes, this.appender, replicas > 1);
  }

  append(entry: NewEntry, expectedHead?: number): Promise<AppendResult> {
    return this.guard(async () => {
      const result = await (expectedHead === undefined
        ? this.appender.append(entry)
        : this.appender.appendAt(entry, expectedHead));
      if (result.outcome === "appended") this.ringFor([entry]);
      return result;
    });
  }

  load(entries: readonly LoadedEntry[]): Promise<number> {
    return this.guard(async () => {
      const oversized = entries.find(({ envelope }) => envelope.length > this.maxEnvelopeBytes);
      if (oversized) throw overPayloadLimit(oversized, this.maxEnvelopeBytes);
      const added = await this.loader.load(entries);
      this.ringFor(entries);
      return added;
    });
  }

  read(
    key: ThreadKey,
    { after = 0, last }: { after?: number; last?: number | undefined } = {},
  ): Pages<StoredEntry> {
    return this.guardPages(
      last === undefined ? this.log.thread(key, { after }) : this.log.tail(key, after, last),
    );
  }

  scan(after = 0): Pages<StoredEntry> {
    return this.guardPages(this.log.scan({ after }));
  }

  lastPosition(): Promise<number> {
    return this.guard(() => this.log.stream.lastSequence());
  }

  get(session: string, id: string): Promise<StoredEntry | undefined> {
    return this.guard(async () => (await this.ids.locate(session, id))?.entry);
  }

  /** A server takes whatever is published, so only the index tells which entry with an id came first. */
  copiesAmong(entries: readonly StoredEntry[]): Promise<StoredEntry[]> {
    return this.guard(async () => {
      const copies: StoredEntry[] = [];
      const unchecked = entries.filter((entry) => !this.log.followed.has(entry));
      for (const batch of batchesOf(unchecked, PAGE.most, ({ envelope }) => envelope.length / PAGE.bytes)) {
        const firsts = await Promise.all(batch.map(({ session, id }) => this.ids.locate(session, id)));
        copies.push(
          ...batch.filter(({ position }, index) => (firsts[index]?.entry.position ?? position) < position),
        );
      }
      return copies;
    });
  }

  threads(filter: { session?: string | undefined; family?: string } = {}): Promise<ThreadInfo[]> {
    return this.guard(() => this.log.threads(filter.session, filter.family));
  }

  recentThreads(session: string, limit: number): Promise<(ThreadInfo & { head: number })[]> {
    return this.guard(() => this.log.recentThreads(session, limit));
  }

  inbox(query: InboxQuery): Pages<InboxItem> {
    return this.guardPages(this.inboxes.list(query));
  }

  sent(key: InboxKey): Pages<StoredEntry> {
    return this.guardPages(this.inboxes.sent(key));
  }

  counts(box: "new" | "dead", filter: Partial<InboxKey> = {}): Promise<(InboxKey & { count: number })[]> {
    return this.guard(() => this.inboxes.counts(box, filter));
  }

  deliveries(session: string, id: string, agent?: string): Promise<Delivery[]> {
    return this.guard(() => this.inboxes.deliveries(session, id, agent));
  }

  change(changes: readonly { delivery: Delivery; to: DeliveryState }[]): Promise<(Delivery | undefined)[]> {
    return this.guard(async () => {
      const changed: (Delivery | undefined)[] = [];
      for (const batch of batchesOf(changes, PAGE.most)) {
        changed.push(
          ...(await Promise.all(batch.map(({ delivery, to }) => this.inboxes.change(delivery, to)))),
        );
      }
      this.ring(changes.map(({ delivery }) => this.subjects.inboxBell(delivery)));
      return changed;
    });
  }

  record(space: string, key: string): Promise<StoredRecord | undefined> {
    return this.guard(async () => {
      const message = await this.state.last(this.subjects.record(space, key));
      return message && toRecord(message);
    });
  }

  records(space: string): Promise<StoredRecord[]> {
    return this.guard(async () => {
      const records = (await collect(this.state.range(this.subjects.record(space), { after: 0 }))).map(
        toRecord,
      );
      // A record that changed during the read comes twice.
      return [...new Map(records.map((record) => [record.key, record])).values()];
    });
  }

  spaces(): Promise<string[]> {
    return this.guard(async () => {
      const subjects = (await this.state.subjectCounts(this.subjects.record())).keys();
      return [...new Set([...subjects].map((subject) => fromToken(subject.split(".").at(-2))))];
    });
  }

  putRecord(space: string, key: string, value: string, expectedRevision?: number): Promise<boolean> {
    const subject = this.subjects.record(space, key);
    return this.guard(async () => {
      const revision = await (expectedRevision === undefined
        ? this.state.publish(subject, value)
        : this.state.put(subject, value, expectedRevision));
      return revision !== undefined;
    });
  }

  subscribe(interest: Interest, wake: () => void): Promise<() => void> {
    const { connection, onReconnect } = this.link;
    const ring = (): void => wake();
    return this.guard(async () => {
      const subscriptions = this.bellsOf(interest).map((bell) =>
        connection.subscribe(bell, { callback: ring }),
      );
      // Bells that rang while the connection was down are gone.
      onReconnect.add(ring);
      return () => {
        onReconnect.delete(ring);
        for (const subscription of subscriptions) subscription.unsubscribe();
      };
    });
  }

  /** What pointed at a removed entry now finds the thread's next one, and is discarded as a lost race is. */
  remove(cuts: readonly (ThreadKey & { before: number })[]): Promise<void> {
    return this.guard(async () => {
      for (const cut of cuts) await this.log.stream.purge(this.subjects.thread(cut), cut.before);
    });
  }

  /** The server keeps a checksum of each message, and drops what fails it. */
  check(): Promise<{ reason: string }[]> {
    return this.guard(async () => {
      const infos = await Promise.all(
        this.subjects.streams.map((name) => new Stream(this.link, name).info()),
      );
      return infos
        .filter(({ state }) => state.lost?.msgs?.length)
        .map(({ config }) => ({ reason: `the server reports lost messages in the stream ${config.name}` }));
    });
  }

  close(): Promise<void> {
    return this.link.close();
  }

  private bellsOf(interest: Interest): string[] {
    if ("inbox" in interest) return [this.subjects.inboxBell(interest.inbox)];
    if ("threads" in interest) return interest.threads.map((key) => this.subjects.threadBell(key));
    return [this.subjects.everyBell()];
  }

  private ringFor(entries: readonly NewEntry[]): void {
    this.ring(
      entries.flatMap((entry) => [
        this.subjects.threadBell(entry),
        ...entry.recipients.map((agent) => this.subjects.inboxBell({ session: entry.session, agent })),
      ]),
    );
  }

  private ring(subjects: readonly string[]): void {
    const { connection } = this.link;
    if (!connection.isClosed()) for (const subject of new Set(subjects)) connection.publish(subject);
  }

  private async guard<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      throw serverFailure(this.settings, error);
    }
  }

  private async *guardPages<Item>(pages: Pages<Item>): Pages<Item> {
    try {
      yield* pages;
    } catch (error) {
      throw serverFailure(this.settings, error);
    }
  }
}

function toRecord({ subject, data, seq }: StreamMessage): StoredRecord {
  return { key: fromToken(subject.split(".").at(-1)), value: Buffer.from(data).toString(), revision: seq };
}

function overPayloadLimit({ id, envelope }: NewEntry, limit: number): GatepostError {
  return usageError(
    "TOO_LARGE",
    `Too large: the message ${id} takes ${envelope.length} bytes, and this NATS server has a limit of ${limit}.`,
    "Raise the server's max_payload to 13MB, then run the command again.",
  );
}
