import type { Entry, Fold } from "../core/entry.js";
import { collect, type Store, type StoredEntry, type ThreadKey } from "../store/port.js";
import type { Cache } from "./cache.js";

export interface Source {
  store: Store;
  open(stored: readonly StoredEntry[]): Promise<Entry[]>;
}

/** Saves a single thread's state, which must survive JSON, whenever `every` more entries have been folded. */
export interface SnapshotOptions {
  cache: Cache;
  name: string;
  every: number;
}

export interface Folded<State> {
  /** Shared and changed in place by later reads, so use it before the next `await`, or expect it newer. */
  state: State;
  /** The last position of each thread, which an append must expect. */
  heads: ReadonlyMap<string, number>;
}

interface Snapshot<State> {
  position: number;
  id: string;
  state: State;
}

/** Keeps a fold up to date with one or more threads, reading only what is new. */
export class Follower<State> {
  private state: State | undefined;
  private readonly heads = new Map<string, number>();
  private unsaved = 0;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly source: Source,
    readonly threads: readonly ThreadKey[],
    private readonly fold: Fold<State>,
    private readonly snapshots?: SnapshotOptions,
  ) {}

  /** The state after everything that was stored when the call began. */
  current(): Promise<Folded<State>> {
    const result = this.turn.then(() => this.advance());
    this.turn = result.catch(() => undefined);
    return result;
  }

  private async advance(): Promise<Folded<State>> {
    const [state, fresh] = this.state === undefined ? await this.start() : [this.state, await this.readNew()];
    const entries = await this.source.open(fresh);
    this.state = state;
    for (const entry of entries) this.fold.step(state, entry);
    for (const { thread, position } of fresh) this.heads.set(thread, position);
    this.unsaved += fresh.length;
    const last = fresh.at(-1);
    if (this.snapshots && last && this.unsaved >= this.snapshots.every) {
      this.snapshots.cache.write(this.snapshots.name, { position: last.position, id: last.id, state });
      this.unsaved = 0;
    }
    return { state, heads: new Map(this.heads) };
  }

  private async start(): Promise<[State, StoredEntry[]]> {
    const [key] = this.threads;
    const snapshot = this.snapshots?.cache.read<Snapshot<State>>(this.snapshots.name);
    if (key && snapshot) {
      // Its last entry must still be there: the store may have been restored or replaced since.
      const [anchor, ...fresh] = await collect(this.source.store.read(key, { after: snapshot.position - 1 }));
      if (anchor?.id === snapshot.id && anchor.position === snapshot.position) {
        this.heads.set(key.thread, anchor.position);
        return [snapshot.state, fresh];
      }
    }
    this.heads.clear();
    return [this.fold.initial(), await this.readNew()];
  }

  /**
   * Reads the threads in turn until all but the one read last before have nothing new. Otherwise an
   * entry could land on one thread, unseen, ahead of an entry that was seen on another.
   */
  private async readNew(): Promise<StoredEntry[]> {
    const heads = new Map(this.heads);
    let fresh: StoredEntry[] = [];
    for (let turn = 0, settled = 0; settled < this.threads.length; turn++) {
      const key = this.threads[turn % this.threads.length] as ThreadKey;
      const entries = await collect(this.source.store.read(key, { after: heads.get(key.thread) ?? 0 }));
      const last = entries.at(-1);
      if (last) heads.set(key.thread, last.position);
      settled = last ? 1 : settled + 1;
      fresh = fresh.concat(entries);
    }
    return fresh.sort((one, other) => one.position - other.position);
  }
}
