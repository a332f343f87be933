import type { Msg, MsgHdrs, NatsConnection, ServerInfo } from "@nats-io/transport-node";
import { sleep } from "../../core/backoff.js";
import type { ServerSettings } from "../server.js";
import { CONNECT_MS, connectTo } from "./connection.js";
import { API, ApiError, hasCode, hasNoResponders, isDenied } from "./failures.js";
import { Subjects } from "./subjects.js";

/** A cluster takes four to nine seconds to elect a leader, and may need a second round. */
const PATIENCE_MS = 30_000;
/** A cluster without a leader drops requests unanswered, so they are sent again after this long. */
const SILENCE_MS = 2000;
/** By now an election is over, so this node may be the one that is cut off. */
const OTHER_NODE_MS = 11_000;
const RETRY_MS = 100;
/** A server drops requests once thousands are queued. */
const MAX_IN_FLIGHT = 1024;

export interface RequestOptions {
  headers?: MsgHdrs | undefined;
  /** For a request that must not be repeated, or that is not worth waiting for. */
  once?: boolean | undefined;
  /** Called when an attempt went out and nothing tells whether it took effect. */
  onDoubt?: (() => void) | undefined;
}

/** Uptime, because the clock may jump. */
export const nowMs = (): number => process.uptime() * 1000;

/**
 * Requests to JetStream that outlast a restart or an election. They go through the core client,
 * since the JetStream client cannot say whether a failed attempt went out, and is slow to load.
 */
export class Link {
  /** What the first server said of itself. */
  readonly info: ServerInfo;
  readonly onReconnect: Set<() => void> = new Set();
  private readonly inFlight = new Set<(error: Error) => void>();
  private readonly queue: (() => void)[] = [];
  private places = MAX_IN_FLIGHT;
  private downSince: number | undefined;
  private connectedAt = nowMs();
  /** The node that seems cut off, while another is being sought. */
  private leaving: string | undefined;

  static async open(settings: ServerSettings): Promise<Link> {
    return new Link(await connectTo(settings), new Subjects(settings.namespace).replies);
  }

  private constructor(
    readonly connection: NatsConnection,
    readonly replies: string,
  ) {
    this.info = connection.info as ServerInfo;
    void this.followStatus();
  }

  get isCluster(): boolean {
    return Boolean(this.info.cluster);
  }

  api<Reply>(operation: string, body?: object, options?: RequestOptions): Promise<Reply> {
    return this.request(`$JS.API.${operation}`, body ? JSON.stringify(body) : "", options);
  }

  /** Requests go out in the order of the calls. Throws an `ApiError` when JetStream says no. */
  async request<Reply>(
    subject: string,
    data: Uint8Array | string,
    options: RequestOptions = {},
  ): Promise<Reply> {
    const started = nowMs();
    if (this.places-- <= 0) await new Promise<void>((resolve) => this.queue.push(resolve));
    try {
      for (;;) {
        if (this.downSince !== undefined || this.connection.isClosed()) await this.reconnected(started);
        try {
          const reply = (await this.attempt(subject, data, options)).json<Reply & Refusing>();
          if (reply.error) throw new ApiError(reply.error.err_code, reply.error.description);
          return reply;
        } catch (error) {
          if (!this.mayPass(error)) throw error;
          if (!hasNoResponders(error) && !hasCode(error, API.writeInFlight)) options.onDoubt?.();
          if (options.once || nowMs() - started > PATIENCE_MS) throw error;
          await this.pause(error, started);
        }
      }
    } finally {
      this.places++;
      this.queue.shift()?.();
    }
  }

  async close(): Promise<void> {
    // The client writes on the next turn; without one, the last bell would be dropped.
    await new Promise(setImmediate);
    await this.connection.close();
  }

  private attempt(subject: string, data: Uint8Array | string, { headers }: RequestOptions): Promise<Msg> {
    return new Promise((resolve, reject) => {
      const settle =
        <Value>(how: (value: Value) => void) =>
        (value: Value): void => {
          clearTimeout(timer);
          this.inFlight.delete(fail);
          how(value);
        };
      const fail = settle<Error>(reject);
      // The ping queues behind a large message in either direction, so a slow line is not taken for silence.
      const giveUp = (): unknown => this.connection.flush().then(() => fail(new Error("timeout")), fail);
      const timer = this.isCluster ? setTimeout(giveUp, SILENCE_MS) : undefined;
      this.inFlight.add(fail);
      this.connection.request(subject, data, { timeout: PATIENCE_MS, headers }).then(settle(resolve), fail);
    });
  }

  private mayPass(error: unknown): boolean {
    if (error instanceof ApiError)
      return hasCode(error, API.unavailable, API.streamOffline, API.writeInFlight);
    if (hasNoResponders(error)) return this.isCluster || this.info.jetstream === true;
    return !isDenied(error) && (error as Error).name !== "InvalidArgumentError";
  }

  private async pause(error: unknown, started: number): Promise<void> {
    if (hasCode(error, API.writeInFlight)) return sleep(1 + Math.random() * 4);
    // A single server is without JetStream only for a moment as it stops.
    if (!this.isCluster && hasNoResponders(error) && nowMs() - started > CONNECT_MS) throw error;
    if (this.isCluster && nowMs() - Math.max(started, this.connectedAt) > OTHER_NODE_MS) {
      this.leaving = this.connection.info?.server_id;
      this.moveOn();
    }
    await sleep(RETRY_MS);
  }

  private moveOn(): void {
    this.connectedAt = nowMs();
    this.connection.reconnect().catch(() => undefined);
  }

  private async reconnected(started: number): Promise<void> {
    while (this.downSince !== undefined && !this.connection.isClosed()) {
      if (nowMs() - Math.max(started, this.downSince) > CONNECT_MS) throw new Error("connection lost");
      await sleep(RETRY_MS / 4);
    }
    if (this.connection.isClosed()) throw (await this.connection.closed()) ?? new Error("connection closed");
  }

  private async followStatus(): Promise<void> {
    for await (const { type } of this.connection.status()) {
      if (type === "disconnect") {
        this.downSince ??= nowMs();
        for (const fail of this.inFlight) fail(new Error("connection lost"));
      } else if (type === "reconnect") {
        this.downSince = undefined;
        this.connectedAt = nowMs();
        // The client's first reconnection goes back to the node that it had.
        if (this.leaving && this.leaving === this.connection.info?.server_id) this.moveOn();
        this.leaving = undefined;
        for (const listener of this.onReconnect) listener();
      }
    }
  }
}

interface Refusing {
  error?: { err_code: number; description: string };
}
