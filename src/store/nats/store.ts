import { jetstream, jetstreamManager } from "@nats-io/jetstream";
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
import { connectTo, serverFailure, TIMEOUT_MS } from "./connection.js";
import { Inboxes } from "./inboxes.js";
import { checkFormat, createStreams } from "./layout.js";
import { Log } from "./log.js";
import type { Clients, StreamMessage } from "./stream.js";
import { fromToken, Subjects } from "./subjects.js";

/** Room in a publish for its headers. */
const HEADER_BYTES = 1024;

/** The store for teams: three JetStream streams for each project. */
export class NatsStore implements Store {
  private readonly log: Log;
  private readonly inboxes: Inboxes;
  private readonly appender: Appender;

  static async open(settings: ServerSettings, options: { create?: boolean } = {}): Promise<NatsStore> {
    const connection = await connectTo(settings);
    try {
      const manager = await jetstreamManager(connection, { checkAPI: false, timeout: TIMEOUT_MS });
      const subjects = new Subjects(settings.namespace);
      if (options.create) await createStreams(manager, subjects);
      await checkFormat(manager, subjects);
      const clients = { connection, manager, jetstream: jetstream(connection, { timeout: TIMEOUT_MS }) };
      return new NatsStore(settings, clients, subjects);
    } catch (error) {
      await connection.close();
      throw serverFailure(settings, error);
    }
  }

  private constructor(
    private readonly settings: ServerSettings,
    private readonly clients: Clients,
    private readonly subjects: Subjects,
  ) {
    this.log = new Log(clients, subjects);
    this.inboxes = new Inboxes(clients, this.log);
    this.appender = new Appender(this.log, this.inboxes);
  }

  get maxEnvelopeBytes(): number {
    const serverLimit = this.clients.connection.info?.max_payload ?? Number.POSITIVE_INFINITY;
    return Math.min(serverLimit - HEADER_BYTES, MAX_ENVELOPE_BYTES);
  }

  append(entry: NewEntry, expectedHead?: number): Promise<AppendResult> {
    return this.guard(async () => {
      const result = await this.appender.append(entry, expectedHead);
      if (result.outcome === "appended") this.ringFor([entry]);
      return result;
    });
  }

  load(entries: readonly LoadedEntry[]): Promise<number> {
    return this.guard(async () => {
      let added = 0;
      for (const batch of batchesOf(entries, PAGE.most)) added += await this.appender.load(batch);
      this.ringFor(entries);
      return added;
    });
  }

  async *read(key: ThreadKey, range: { after?: number; last?: number | undefined } = {}): Pages<StoredEntry> {
    const pages = this.guardPages(this.log.range(this.subjects.thread(key), range.after ?? 0));
    if (range.last === undefined) return yield* pages;
    // JetStream cannot read a subject backwards.
    let tail: StoredEntry[] = [];
    for await (const page of pages) tail = [...tail, ...page].slice(-range.last);
    if (tail.length > 0) yield tail;
  }

  scan(after = 0): Pages<StoredEntry> {
    return this.guardPages(this.log.range(this.subjects.threads(), after));
  }

  lastPosition(): Promise<number> {
    return this.guard(() => this.log.entries.lastSequence());
  }

  get(session: string, id: string): Promise<StoredEntry | undefined> {
    return this.guard(async () => (await this.log.locate(session, id))?.entry);
  }

  threads(filter: { session?: string | undefined; family?: string } = {}): Promise<ThreadInfo[]> {
    return this.guard(() => this.log.threads(filter.session, filter.family));
  }

  recentThreads(session: string, limit: number): Promise<(ThreadInfo & { head: number })[]> {
    return this.guard(async () => {
      const threads: (ThreadInfo & { head: number })[] = [];
      for (const batch of batchesOf(await this.log.threads(session), PAGE.first)) {
        threads.push(
          ...(await Promise.all(batch.map(async (info) => ({ ...info, head: await this.log.head(info) })))),
        );
      }
      return threads.sort((one, other) => other.head - one.head).slice(0, limit);
    });
  }

  inbox(query: InboxQuery): Pages<InboxItem> {
    return this.guardPages(this.inboxes.list(query));
  }

  counts(box: "new" | "dead", filter: Partial<InboxKey> = {}): Promise<(InboxKey & { count: number })[]> {
    return this.guard(() => this.inboxes.counts(box, filter));
  }

  deliveries(session: string, id: string, agent?: string): Promise<Delivery[]> {
    return this.guard(async () => {
      const located = await this.log.locate(session, id);
      if (!located) return [];
      const agents = located.pointer.to.filter((recipient) => recipient === (agent ?? recipient)).sort();
      return Promise.all(
        agents.map((recipient) => this.inboxes.delivery({ session, agent: recipient }, located.entry)),
      );
    });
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
      const message = await this.log.state.last(this.subjects.record(space, key));
      return message && toRecord(message);
    });
  }

  records(space: string): Promise<StoredRecord[]> {
    return this.guard(async () => {
      const records = (await collect(this.log.state.range(this.subjects.record(space), 0))).map(toRecord);
      // A record that changed during the read comes twice.
      return [...new Map(records.map((record) => [record.key, record])).values()];
    });
  }

  putRecord(space: string, key: string, value: string, expectedRevision?: number): Promise<boolean> {
    return this.guard(
      async () =>
        (await this.log.state.put(this.subjects.record(space, key), value, expectedRevision)) !== undefined,
    );
  }

  subscribe(interest: Interest, wake: () => void): Promise<() => void> {
    return this.guard(async () => {
      const subscriptions = this.bellsOf(interest).map((subject) =>
        this.clients.connection.subscribe(subject, { callback: () => wake() }),
      );
      return () => {
        for (const subscription of subscriptions) subscription.unsubscribe();
      };
    });
  }

  async close(): Promise<void> {
    // The client writes on the next turn; without one, the last bell would be dropped.
    await new Promise(setImmediate);
    await this.clients.connection.close();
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
    for (const subject of new Set(subjects)) this.clients.connection.publish(subject);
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

function batchesOf<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
