import {
  type Box,
  boxOf,
  type Delivery,
  type DeliveryState,
  type InboxItem,
  type InboxKey,
  type InboxQuery,
  type LoadedEntry,
  type NewEntry,
  PAGE,
  type Pages,
  type StoredEntry,
} from "../port.js";
import { type BoxPointer, boxPointerSchema, decodeJson, deliveryStateSchema } from "./layout.js";
import type { Log } from "./log.js";
import { type Clients, Stream, type StreamMessage } from "./stream.js";
import type { PointerList } from "./subjects.js";

const UNREAD: DeliveryState = { state: "unread", claims: 0, changedAt: 0 };

interface Pointed {
  seq: number;
  pointer: BoxPointer | undefined;
}

/** Who has what to read: lists of pointers into the log, and a state record for each delivery that changed. */
export class Inboxes {
  private readonly pointers: Stream;
  /** The pointer through which a delivery was found, to delete when it leaves that box. */
  private readonly foundThrough = new WeakMap<Delivery, number>();

  constructor(
    clients: Clients,
    private readonly log: Log,
  ) {
    this.pointers = new Stream(clients, log.subjects.boxStream);
  }

  /** Tells each recipient where the entry will be, and returns the pointers' sequences. */
  async announce(entry: NewEntry, after: number, states: LoadedEntry["states"] = []): Promise<number[]> {
    const pointer = { id: entry.id, thread: entry.thread, after, size: entry.envelope.length };
    const writes = entry.recipients.flatMap((agent) => {
      const box = boxOf(states.find((state) => state.agent === agent) ?? UNREAD);
      const lists: PointerList[] = box === "new" || box === "dead" ? ["all", box] : ["all"];
      return lists.map((list) => this.point(list, { session: entry.session, agent }, entry.urgent, pointer));
    });
    const records = states.map(({ agent, ...state }) =>
      this.log.state.put(
        this.log.subjects.delivery({ session: entry.session, agent }, entry.id),
        JSON.stringify(state),
      ),
    );
    const [sequences] = await Promise.all([Promise.all(writes), Promise.all(records)]);
    return sequences;
  }

  async withdraw(sequences: readonly number[]): Promise<void> {
    await Promise.all(sequences.map((seq) => this.pointers.delete(seq)));
  }

  async *list(query: InboxQuery): Pages<InboxItem> {
    const subject = this.log.subjects.pointers(listOf(query.box), query, query.urgentOnly || undefined);
    // A repeated attempt at one send can leave two pointers to it.
    const seen = new Set<number>();
    for await (const messages of this.pointers.range(subject, 0, query.expected)) {
      for (const group of groupsOfBoundedSize(messages)) {
        const found = await Promise.all(group.map((pointed) => this.resolve(query, pointed)));
        const items = found
          .filter((item) => item !== undefined)
          .filter(({ entry }) => !seen.has(entry.position) && seen.add(entry.position))
          .sort((one, other) => one.entry.position - other.entry.position);
        if (items.length > 0) yield items;
      }
    }
  }

  async counts(box: "new" | "dead", filter: Partial<InboxKey>): Promise<(InboxKey & { count: number })[]> {
    const totals = new Map<string, InboxKey & { count: number }>();
    for (const [subject, count] of await this.pointers.subjectCounts(
      this.log.subjects.pointers(box, filter),
    )) {
      const key = this.log.subjects.inboxOf(subject);
      const name = `${key.session}/${key.agent}`;
      totals.set(name, { ...key, count: count + (totals.get(name)?.count ?? 0) });
    }
    return [...totals.values()];
  }

  async delivery(key: InboxKey, entry: Pick<StoredEntry, "id" | "position">): Promise<Delivery> {
    const record = await this.log.state.last(this.log.subjects.delivery(key, entry.id));
    const state = decodeJson(deliveryStateSchema, record) ?? UNREAD;
    const { session, agent } = key;
    return { session, agent, id: entry.id, position: entry.position, ...state, revision: record?.seq ?? 0 };
  }

  /** The state record is the commit: the new box's pointer goes before it and the old one's after. */
  async change(delivery: Delivery, to: DeliveryState): Promise<Delivery | undefined> {
    const [from, into] = [boxOf(delivery), boxOf(to)];
    const entering = from !== into && (into === "new" || into === "dead");
    const added = entering ? await this.pointAgain(into, delivery) : undefined;
    const subject = this.log.subjects.delivery(delivery, delivery.id);
    const { state, claims, changedAt, note } = to;
    const record = { state, claims, changedAt, note };
    const revision = await this.log.state.put(subject, JSON.stringify(record), delivery.revision);
    if (revision === undefined) {
      if (added) await this.pointers.delete(added);
      return undefined;
    }
    if (from !== into && (from === "new" || from === "dead")) await this.unpoint(from, delivery);
    const changed = { ...delivery, ...record, revision };
    const through = from === into ? this.foundThrough.get(delivery) : added;
    if (through) this.foundThrough.set(changed, through);
    return changed;
  }

  private async resolve(query: InboxQuery, { seq, pointer }: Pointed): Promise<InboxItem | undefined> {
    if (!pointer) return this.discard(seq);
    const [entry, delivery] = await Promise.all([
      this.log.entryAfter({ session: query.session, thread: pointer.thread }, pointer.after),
      this.delivery(query, { id: pointer.id, position: 0 }),
    ]);
    // Its sender has yet to commit, or died first. The thread's next entry settles which.
    if (!entry) return undefined;
    if (entry.id !== pointer.id) return this.discard(seq);
    if (boxOf(delivery) !== query.box) {
      const moveUndecided = pointer.since === delivery.revision;
      return query.box === "cur" || moveUndecided ? undefined : this.discard(seq);
    }
    delivery.position = entry.position;
    if (query.box !== "cur") this.foundThrough.set(delivery, seq);
    return { delivery, entry };
  }

  private async discard(seq: number): Promise<undefined> {
    await this.pointers.delete(seq);
    return undefined;
  }

  private async point(
    list: PointerList,
    key: InboxKey,
    urgent: boolean,
    pointer: BoxPointer,
  ): Promise<number> {
    return (
      (await this.pointers.put(this.log.subjects.pointers(list, key, urgent), JSON.stringify(pointer))) ?? 0
    );
  }

  private async pointAgain(list: PointerList, delivery: Delivery): Promise<number | undefined> {
    const located = await this.log.locate(delivery.session, delivery.id);
    if (!located) return undefined;
    const { thread, after, urgent } = located.pointer;
    const size = located.entry.envelope.length;
    return this.point(list, delivery, urgent, {
      id: delivery.id,
      thread,
      after,
      size,
      since: delivery.revision,
    });
  }

  private async unpoint(list: PointerList, delivery: Delivery): Promise<void> {
    const known = this.foundThrough.get(delivery);
    if (known) return this.pointers.delete(known);
    for await (const messages of this.pointers.range(this.log.subjects.pointers(list, delivery), 0)) {
      const stale = messages.find((message) => {
        const pointer = decodeJson(boxPointerSchema, message);
        return pointer?.id === delivery.id && (pointer.since ?? -1) < delivery.revision;
      });
      if (stale) return this.pointers.delete(stale.seq);
    }
  }
}

function listOf(box: Box): PointerList {
  return box === "cur" ? "all" : box;
}

/** A group's entries are fetched at once, and a server drops a client that has too much on its way. */
function groupsOfBoundedSize(messages: readonly StreamMessage[]): Pointed[][] {
  const groups: Pointed[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const message of messages) {
    if (bytes >= PAGE.bytes) {
      groups.push([]);
      bytes = 0;
    }
    const pointer = decodeJson(boxPointerSchema, message);
    groups.at(-1)?.push({ seq: message.seq, pointer });
    bytes += pointer?.size ?? 0;
  }
  return groups;
}
