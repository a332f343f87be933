import { backOff } from "../../core/backoff.js";
import { GatepostError } from "../../core/errors.js";
import type { AppendResult, NewEntry } from "../port.js";
import { withoutDoubt } from "./failures.js";
import type { Ids, Placed } from "./ids.js";
import type { Inboxes } from "./inboxes.js";
import { entryHeaders, newPlace } from "./layout.js";
import type { Log } from "./log.js";
import type { Queues } from "./queues.js";

const ATTEMPTS_IN_A_TURN = 4;
const MAX_TURNS = 500;
const CONFLICT: AppendResult = { outcome: "conflict" };

/** Writes one entry: pointers first, then one compare-and-append that makes them true. */
export class Appender {
  /** The last of this connection's appends to each thread. They queue, since only one could win a race. */
  private readonly turns = new Map<string, Promise<unknown>>();

  constructor(
    private readonly log: Log,
    private readonly ids: Ids,
    private readonly inboxes: Inboxes,
    private readonly queues: Queues,
  ) {}

  /** At the end of its thread, wherever that is. */
  async append(entry: Placed): Promise<AppendResult> {
    const subject = this.log.subjects.thread(entry);
    const start = (): Promise<AppendResult> => this.tryThenQueue(entry);
    // If the server is gone, those behind fail with the first instead of each waiting in turn.
    const turn =
      this.turns.get(subject)?.then(start, (error) => Promise.reject(withoutDoubt(error))) ?? start();
    this.turns.set(subject, turn);
    try {
      return await turn;
    } finally {
      if (this.turns.get(subject) === turn) this.turns.delete(subject);
    }
  }

  /** Only if `head` is its thread's last position. */
  async appendAt(entry: NewEntry, head: number): Promise<AppendResult> {
    const result = await this.attempt(entry, head);
    const isStored = result.outcome === "conflict" && (await this.ids.locate(entry.session, entry.id));
    return isStored ? { outcome: "duplicate" } : result;
  }

  private async tryThenQueue(entry: Placed): Promise<AppendResult> {
    const [head, isBusy] = await Promise.all([this.log.head(entry), this.queues.isAnyoneWaiting(entry)]);
    let result = isBusy ? CONFLICT : await this.attempt(entry, head);
    // One who was passed over, as during an election, has to queue again or would race the queue for ever.
    for (let turn = 0; result.outcome === "conflict"; turn++) {
      if (turn === MAX_TURNS) throw threadBusy();
      result = await this.queues.inTurn(entry, () => this.race(entry));
    }
    return result;
  }

  /** Even the first in line can lose: to a write that was under way, or to a client that does not queue. */
  private async race(entry: Placed): Promise<AppendResult> {
    for (let attempt = 0; attempt < ATTEMPTS_IN_A_TURN; attempt++) {
      const result = await this.attempt(entry, await this.log.head(entry));
      if (result.outcome !== "conflict") return result;
      await backOff(attempt);
    }
    return CONFLICT;
  }

  private async attempt(entry: Placed, head: number): Promise<AppendResult> {
    const place = newPlace(entry, head);
    const [reservation, pointers] = await Promise.all([
      this.ids.reserve(entry, place, head),
      this.inboxes.announce(entry, place),
    ]);
    if (reservation === "reserved") {
      const subject = this.log.subjects.thread(entry);
      const position = await this.log.stream.put(
        subject,
        entry.envelope,
        head,
        entryHeaders(entry.id, place),
      );
      if (position !== undefined) return { outcome: "appended", position };
    }
    await this.inboxes.withdraw(pointers);
    return { outcome: reservation === "duplicate" ? "duplicate" : "conflict" };
  }
}

function threadBusy(): GatepostError {
  return new GatepostError("failure", "THREAD_BUSY", "Other writers kept getting to the thread first.", {
    next: "Nothing was stored. Try again.",
  });
}
