import {
  AckPolicy,
  DeliverPolicy,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  type JetStreamPublishOptions,
  type MsgRequest,
} from "@nats-io/jetstream";
import { createInbox, type MsgHdrs, type NatsConnection, nanos } from "@nats-io/transport-node";
import { MAX_ENVELOPE_BYTES } from "../../core/limits.js";
import { nextPageSize, PAGE, type Pages } from "../port.js";
import { TIMEOUT_MS } from "./connection.js";

/** Wrong last sequence, the same while another write is in flight, and wrong last message id. */
const CONFLICT_CODES = [10071, 10164, 10070];
const ALREADY_DELETED_CODES = [10043, 10057];
/** A consumer costs about as much to set up as this many single reads. */
const READS_BEFORE_CONSUMER = 12;

export interface StreamMessage {
  subject: string;
  seq: number;
  data: Uint8Array;
  headers: MsgHdrs | undefined;
}

export interface Clients {
  connection: NatsConnection;
  jetstream: JetStreamClient;
  manager: JetStreamManager;
}

/** One JetStream stream. Single reads go to its leader, since a replica may lag behind an acknowledged write. */
export class Stream {
  constructor(
    private readonly clients: Clients,
    readonly name: string,
  ) {}

  /** Returns the new sequence, or `undefined` when an expectation did not hold. */
  async publish(
    subject: string,
    data: Uint8Array | string,
    options: Partial<JetStreamPublishOptions> = {},
  ): Promise<number | undefined> {
    try {
      return (await this.clients.jetstream.publish(subject, data, options)).seq;
    } catch (error) {
      if (hasCode(error, CONFLICT_CODES)) return undefined;
      throw error;
    }
  }

  /** Publishes only if the subject's last sequence is `expected`, when one is given. */
  put(subject: string, value: string, expected?: number): Promise<number | undefined> {
    return this.publish(
      subject,
      value,
      expected === undefined ? {} : { expect: { lastSubjectSequence: expected } },
    );
  }

  last(subject: string): Promise<StreamMessage | undefined> {
    return this.get({ last_by_subj: subject });
  }

  next(subject: string, after: number): Promise<StreamMessage | undefined> {
    return this.get({ seq: after + 1, next_by_subj: subject } as MsgRequest);
  }

  async delete(seq: number): Promise<void> {
    try {
      await this.clients.manager.streams.deleteMessage(this.name, seq, false);
    } catch (error) {
      if (!hasCode(error, ALREADY_DELETED_CODES)) throw error;
    }
  }

  async lastSequence(): Promise<number> {
    return (await this.clients.manager.streams.info(this.name)).state.last_seq;
  }

  async subjectCounts(filter: string): Promise<[subject: string, count: number][]> {
    const { state } = await this.clients.manager.streams.info(this.name, { subjects_filter: filter });
    return Object.entries(state.subjects ?? {});
  }

  /** Every message on `subject` after a sequence. The leader has the last word on where it ends. */
  async *range(
    subject: string,
    start: number,
    expected: number = READS_BEFORE_CONSUMER,
  ): Pages<StreamMessage> {
    let after = start;
    for (let reads = Math.min(expected, READS_BEFORE_CONSUMER); ; reads = READS_BEFORE_CONSUMER) {
      const page: StreamMessage[] = [];
      let ended = false;
      for (let bytes = 0; !ended && page.length < reads && bytes < PAGE.bytes; ) {
        const message = await this.next(subject, after);
        ended = message === undefined;
        if (!message) break;
        page.push(message);
        after = message.seq;
        bytes += message.data.length;
      }
      if (page.length > 0) yield page;
      if (ended) return;
      if (page.length < READS_BEFORE_CONSUMER) continue;
      for await (const batch of this.consume(subject, after)) {
        after = batch.at(-1)?.seq ?? after;
        yield batch;
      }
    }
  }

  private async get(request: MsgRequest): Promise<StreamMessage | undefined> {
    const message = await this.clients.manager.streams.getMessage(this.name, request);
    if (!message) return undefined;
    return { subject: message.subject, seq: message.seq, data: message.data, headers: message.header };
  }

  /** Reads in bulk until the consumer runs dry or skips, either of which sends `range` back to the leader. */
  private async *consume(subject: string, after: number): Pages<StreamMessage> {
    const { consumers } = this.clients.manager;
    const { name } = await consumers.add(this.name, {
      filter_subject: subject,
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: after + 1,
      ack_policy: AckPolicy.None,
      mem_storage: true,
      num_replicas: 1,
      inactive_threshold: nanos(30_000),
    });
    try {
      for (let delivered = 0, size: number = PAGE.first; ; size = nextPageSize(size)) {
        const { page, more } = await this.pull(name, size, delivered);
        delivered += page.length;
        if (page.length > 0) yield page;
        if (!more) return;
      }
    } finally {
      // Not awaited: the server drops an idle consumer anyway.
      consumers.delete(this.name, name).catch(() => undefined);
    }
  }

  /** The client's own `fetch` can bound a pull by count or by bytes but not both, and always waits. */
  private pull(
    consumer: string,
    batch: number,
    delivered: number,
  ): Promise<{ page: StreamMessage[]; more: boolean }> {
    const { connection } = this.clients;
    const page: StreamMessage[] = [];
    const reply = createInbox();
    return new Promise((resolve) => {
      const finish = (more: boolean): void => {
        clearTimeout(timer);
        subscription.unsubscribe();
        resolve({ page, more });
      };
      const timer = setTimeout(finish, TIMEOUT_MS, false);
      const subscription = connection.subscribe(reply, {
        callback: (error, message) => {
          // A status has no reply subject; 409 says that the next message did not fit.
          if (error || !message.reply)
            return finish(!error && message.headers?.code === 409 && page.length > 0);
          const tokens = message.reply.split(".");
          const [seq = 0, nth, , pending] = tokens.slice(tokens.length === 9 ? 5 : 7).map(Number);
          if (nth !== delivered + page.length + 1) return finish(false);
          page.push({ subject: message.subject, seq, data: message.data, headers: message.headers });
          if (pending === 0 || page.length === batch) finish(pending !== 0);
        },
      });
      const request = JSON.stringify({ batch, max_bytes: MAX_ENVELOPE_BYTES, no_wait: true });
      connection.publish(`$JS.API.CONSUMER.MSG.NEXT.${this.name}.${consumer}`, request, { reply });
    });
  }
}

function hasCode(error: unknown, codes: readonly number[]): boolean {
  return error instanceof JetStreamApiError && codes.includes(error.code);
}
