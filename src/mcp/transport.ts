import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { LIMITS } from "../core/limits.js";

/** JSON can take six bytes for one of the body's, and a longer request ends the connection. */
const MAX_REQUEST_BYTES = 7 * LIMITS.bodyBytes;

/** Standard input and output, able to say when a result has gone out. */
export class ConfirmingTransport extends StdioServerTransport {
  readonly closed: Promise<void>;
  private markClosed: (() => void) | undefined;
  private readonly awaited = new Map<RequestId, (written: Promise<void>) => void>();

  constructor() {
    super(process.stdin, process.stdout, { maxBufferSize: MAX_REQUEST_BYTES });
    this.closed = new Promise((resolve) => {
      this.markClosed = resolve;
    });
  }

  /** Rejects if the request is cancelled first, since the SDK then sends nothing. */
  whenAnswered(id: RequestId, signal: AbortSignal): Promise<void> {
    return new Promise<void>((resolve, reject) => {
      this.awaited.set(id, resolve);
      signal.throwIfAborted();
      signal.addEventListener("abort", () => reject(signal.reason), { once: true });
    }).finally(() => this.awaited.delete(id));
  }

  override send(message: JSONRPCMessage): Promise<void> {
    const sent = super.send(message);
    if ("result" in message) this.awaited.get(message.id)?.(sent.then(flushed));
    else if ("error" in message && message.id !== undefined)
      this.awaited.get(message.id)?.(Promise.reject(new Error(message.error.message)));
    return sent;
  }

  override async close(): Promise<void> {
    await super.close();
    this.markClosed?.();
  }
}

/** A stream takes a write before the system has. */
function flushed(): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write("", (error) => (error ? reject(error) : resolve()));
  });
}
