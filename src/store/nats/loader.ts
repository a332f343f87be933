import { randomId } from "../../core/ids.js";
import { type LoadedEntry, PAGE } from "../port.js";
import type { Appender } from "./appender.js";
import { batchesOf } from "./batches.js";
import type { Ids } from "./ids.js";
import type { Inboxes } from "./inboxes.js";
import { idHeader } from "./layout.js";
import type { Log } from "./log.js";

const DELIVERIES_IN_A_RUN = 4096;

/** Writes many entries in runs, at positions worked out beforehand, so that their writes can overlap. */
export class Loader {
  constructor(
    private readonly log: Log,
    private readonly ids: Ids,
    private readonly inboxes: Inboxes,
    private readonly appender: Appender,
    private readonly isReplicated: boolean,
  ) {}

  async load(entries: readonly LoadedEntry[]): Promise<number> {
    const seen = new Set<string>();
    const distinct = entries.filter(({ session, id }) => seen.size < seen.add(`${session}/${id}`).size);
    const weigh = ({ envelope, recipients }: LoadedEntry): number =>
      envelope.length / PAGE.bytes + recipients.length / DELIVERIES_IN_A_RUN;
    let added = 0;
    let size: number = PAGE.most;
    for (let rest of batchesOf(distinct, PAGE.most, weigh)) {
      while (rest.length > 0) {
        const { committed, left } = await this.run(rest.slice(0, size));
        added += committed;
        rest = left.concat(rest.slice(size));
        // Beside other writers a long run would never get through.
        size = left.length > 0 ? Math.ceil(size / 8) : Math.min(size * 2, PAGE.most);
      }
    }
    return added;
  }

  private async run(entries: LoadedEntry[]): Promise<{ committed: number; left: LoadedEntry[] }> {
    const [only] = entries;
    if (only && entries.length === 1) {
      const { outcome } = await this.appender.append(only, only.states);
      return { committed: Number(outcome === "appended"), left: [] };
    }
    const start = await this.log.stream.lastSequence();
    const prepared = await Promise.all(entries.map((entry, index) => this.prepare(entry, start + index)));
    const ready = prepared.findIndex(({ reservation }) => reservation !== "reserved");
    const committed = await this.commit(ready < 0 ? entries : entries.slice(0, ready), start);
    await this.inboxes.withdraw(prepared.slice(committed).flatMap(({ pointers }) => pointers));
    const left = entries.filter(
      (_, index) => index >= committed && prepared[index]?.reservation !== "duplicate",
    );
    return { committed, left };
  }

  private async prepare(
    entry: LoadedEntry,
    after: number,
  ): Promise<{ reservation: string; pointers: number[] }> {
    const reservation = await this.ids.reserve(entry, after, 0);
    if (reservation !== "reserved") return { reservation, pointers: [] };
    const [pointers] = await Promise.all([
      this.inboxes.announce(entry, after, entry.states),
      this.inboxes.preset(entry, entry.states),
    ]);
    return { reservation, pointers };
  }

  /** Each entry expects the one before it to be the stream's last, so another writer's message ends the run. */
  private async commit(entries: readonly LoadedEntry[], start: number): Promise<number> {
    const { stream, subjects } = this.log;
    const fieldsOf = ({ id }: LoadedEntry, index: number): Record<string, string | number> => ({
      ...idHeader(id),
      "Nats-Expected-Last-Sequence": start + index,
    });
    if (this.isReplicated) {
      // Each replica checks a last message id against its own memory, so one that restarted could disagree.
      const heads = new Map<string, number>();
      for (const [index, entry] of entries.entries()) {
        const subject = subjects.thread(entry);
        const head = heads.get(subject) ?? (await this.log.head(entry));
        const position = await stream.put(subject, entry.envelope, head, fieldsOf(entry, index));
        if (position === undefined) return index;
        heads.set(subject, position);
      }
      return entries.length;
    }
    const run = randomId();
    const positions = await Promise.all(
      entries.map((entry, index) => {
        const chain = index > 0 && { "Nats-Expected-Last-Msg-Id": `${run}.${index - 1}` };
        const fields = { ...fieldsOf(entry, index), "Nats-Msg-Id": `${run}.${index}`, ...chain };
        return stream.publish(subjects.thread(entry), entry.envelope, fields, { once: true });
      }),
    );
    return positions.filter((position) => position !== undefined).length;
  }
}
