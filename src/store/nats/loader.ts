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
      const { outcome } = await this.appender.append(only);
      return { committed: Number(outcome === "appended"), left: [] };
    }
    const start = await this.log.stream.lastSequence();
    const preparing = entries.map((entry, index) => this.prepare(entry, start + index));
    const isReady = async (index: number): Promise<boolean> =>
      (await preparing[index])?.pointers !== undefined;
    const [prepared, committed] = await Promise.all([
      Promise.all(preparing),
      this.isReplicated
        ? this.commitInTurn(entries, start, isReady)
        : this.commitAtOnce(entries, start, isReady),
    ]);
    await this.inboxes.withdraw(prepared.slice(committed).flatMap(({ pointers }) => pointers ?? []));
    return {
      committed,
      left: entries.filter((_, index) => index >= committed && !prepared[index]?.isStored),
    };
  }

  private async prepare(
    entry: LoadedEntry,
    after: number,
  ): Promise<{ pointers?: number[]; isStored?: boolean }> {
    const reservation = await this.ids.reserve(entry, after, 0);
    if (reservation === "duplicate" || reservation === "conflict")
      return { isStored: reservation === "duplicate" };
    if (reservation === "renewed") await this.inboxes.preset(entry);
    return { pointers: await this.inboxes.announce(entry, after) };
  }

  /** Each entry expects the one before it to be the stream's last, so another writer's message ends the run. */
  private async commitAtOnce(
    entries: readonly LoadedEntry[],
    start: number,
    isReady: IsReady,
  ): Promise<number> {
    const run = randomId(10);
    const commits: Promise<number | undefined>[] = [];
    for (const [index, entry] of entries.entries()) {
      if (!(await isReady(index))) break;
      const chain = index > 0 && { "Nats-Expected-Last-Msg-Id": `${run}.${index - 1}` };
      const fields = { ...placing(entry, start + index), "Nats-Msg-Id": `${run}.${index}`, ...chain };
      const commit = this.log.stream.publish(this.log.subjects.thread(entry), entry.envelope, fields, {
        once: true,
      });
      // A failure is thrown below, which may be some turns away.
      commit.catch(() => undefined);
      commits.push(commit);
    }
    return (await Promise.all(commits)).filter((position) => position !== undefined).length;
  }

  /** Each replica checks a last message id against its own memory, so one that had restarted could disagree. */
  private async commitInTurn(
    entries: readonly LoadedEntry[],
    start: number,
    isReady: IsReady,
  ): Promise<number> {
    const heads = new Map<string, number>();
    for (const [index, entry] of entries.entries()) {
      if (!(await isReady(index))) return index;
      const subject = this.log.subjects.thread(entry);
      const head = heads.get(subject) ?? (await this.log.head(entry));
      const position = await this.log.stream.put(
        subject,
        entry.envelope,
        head,
        placing(entry, start + index),
      );
      if (position === undefined) return index;
      heads.set(subject, position);
    }
    return entries.length;
  }
}

type IsReady = (index: number) => Promise<boolean>;

function placing({ id }: LoadedEntry, after: number): Record<string, string | number> {
  return { ...idHeader(id), "Nats-Expected-Last-Sequence": after };
}
