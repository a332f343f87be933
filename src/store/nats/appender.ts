import { backOff } from "../../core/backoff.js";
import { GatepostError, messageOf } from "../../core/errors.js";
import { randomId } from "../../core/ids.js";
import type { AppendResult, LoadedEntry, NewEntry } from "../port.js";
import type { Inboxes } from "./inboxes.js";
import type { Log } from "./log.js";

/** Writes to the log: pointers first, then one compare-and-append that makes them true. */
export class Appender {
  constructor(
    private readonly log: Log,
    private readonly inboxes: Inboxes,
  ) {}

  async append(entry: NewEntry, expectedHead?: number): Promise<AppendResult> {
    for (let attempt = 0; ; attempt++) {
      const result = await this.appendAfter(entry, expectedHead ?? (await this.log.head(entry)));
      if (result.outcome !== "conflict") return result;
      if (expectedHead !== undefined) {
        return (await this.log.locate(entry.session, entry.id)) ? { outcome: "duplicate" } : result;
      }
      await backOff(attempt);
    }
  }

  async load(entries: readonly LoadedEntry[]): Promise<number> {
    const seen = new Set<string>();
    const stored = await Promise.all(entries.map(({ session, id }) => this.log.locate(session, id)));
    let rest = entries.filter(({ session, id }, index) => {
      const key = `${session}/${id}`;
      return !stored[index] && !seen.has(key) && seen.add(key);
    });
    const added = rest.length;
    for (let attempt = 0; rest.length > 0; attempt++) {
      await backOff(attempt);
      const committed = await this.loadRun(rest);
      // Whoever broke the run may have been loading the same entries.
      const left = rest.slice(committed);
      const taken = await Promise.all(left.map(({ session, id }) => this.log.locate(session, id)));
      rest = left.filter((_, index) => !taken[index]);
    }
    return added;
  }

  private async appendAfter(entry: NewEntry, head: number): Promise<AppendResult> {
    const [reservation, pointers] = await Promise.all([
      this.log.reserveId(entry, head),
      this.inboxes.announce(entry, head),
    ]);
    const position = reservation === "reserved" ? await this.commit(entry, head) : undefined;
    if (position !== undefined) return { outcome: "appended", position };
    await this.inboxes.withdraw(pointers);
    return { outcome: reservation === "duplicate" ? "duplicate" : "conflict" };
  }

  private async commit(entry: NewEntry, head: number): Promise<number | undefined> {
    try {
      return await this.log.commit(entry, { expect: { lastSubjectSequence: head } });
    } catch (cause) {
      const message = `The server did not confirm the message (${messageOf(cause)}), so it may or may not be stored.`;
      throw new GatepostError("failure", "OUTCOME_UNKNOWN", message, { cause });
    }
  }

  /**
   * Commits entries without waiting for each, at positions worked out beforehand. Each expects the
   * one before it to be the stream's last, so another writer's message ends the run there.
   */
  private async loadRun(entries: readonly LoadedEntry[]): Promise<number> {
    const start = await this.log.entries.lastSequence();
    const [, pointers] = await Promise.all([
      Promise.all(entries.map((entry, index) => this.log.pointId(entry, start + index))),
      Promise.all(entries.map((entry, index) => this.inboxes.announce(entry, start + index, entry.states))),
    ]);
    const run = randomId();
    const positions = await Promise.all(
      entries.map((entry, index) =>
        this.log.commit(entry, {
          msgID: `${run}.${index}`,
          expect: { lastSequence: start + index, ...(index > 0 && { lastMsgID: `${run}.${index - 1}` }) },
        }),
      ),
    );
    const committed = positions.filter((position) => position !== undefined).length;
    await this.inboxes.withdraw(pointers.slice(committed).flat());
    return committed;
  }
}
