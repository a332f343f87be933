import type { MsgHdrs } from "@nats-io/transport-node";
import * as z from "zod/mini";
import { LIMITS } from "../../core/limits.js";
import { HANDLE } from "../../core/names.js";
import type { DeliveryState } from "../port.js";

/** The header of a log message that holds its id. */
const ID_HEADER = "Gatepost-Id";

export interface StreamMessage {
  subject: string;
  seq: number;
  data: Uint8Array;
  headers(): MsgHdrs | undefined;
}

/**
 * Says where an entry will be: next on `thread` after the sequence `after`. It is written before
 * the entry, so a crash leaves at worst a pointer to nothing, and never mail that nobody hears of.
 */
export interface Place {
  thread: string;
  after: number;
}

/** The index holds a list of these for each id: one for each attempt that may yet succeed, or has. */
export interface IdPointer extends Place {
  to: string[];
  urgent: boolean;
}

export interface BoxPointer extends Place {
  id: string;
  /** The envelope's length. */
  size?: number | undefined;
  /** Set when written ahead of a move into the box: the delivery's revision before that move. */
  since?: number | undefined;
}

// Any client of the server can publish garbage, so nothing below throws.

export function headerOf(message: StreamMessage, name: string): string {
  try {
    return message.headers()?.get(name) ?? "";
  } catch {
    return "";
  }
}

export function idHeader(id: string): Record<string, string> {
  return { [ID_HEADER]: encodeURIComponent(id) };
}

export function idOf(message: StreamMessage): string {
  try {
    const id = decodeURIComponent(headerOf(message, ID_HEADER));
    if (isText(id, LIMITS.idBytes)) return id;
  } catch {
    // Named below.
  }
  return `position-${message.seq}`;
}

type Decoder<Value> = (message: StreamMessage | undefined) => Value | undefined;

/** Each schema is built on first use, since that costs a command start-up time. */
function decoder<Value>(build: () => z.ZodMiniType<Value>): Decoder<Value> {
  let schema: z.ZodMiniType<Value> | undefined;
  return (message) => {
    if (!message) return undefined;
    schema ??= build();
    try {
      return schema.parse(JSON.parse(Buffer.from(message.data).toString()));
    } catch {
      return undefined;
    }
  };
}

/** These end up in subjects, and a server drops the connection over one that is too long. */
function isText(value: unknown, maxBytes: number): boolean {
  return typeof value === "string" && value !== "" && Buffer.byteLength(value) <= maxBytes;
}

const text = (maxBytes: number): z.ZodMiniType<string> => z.custom((value) => isText(value, maxBytes));
const count = (): z.ZodMiniType<number> =>
  z.custom((value) => Number.isSafeInteger(value) && Number(value) >= 0);

export const decodeIdPointers: Decoder<IdPointer[]> = decoder(() =>
  z.array(
    z.object({
      thread: text(LIMITS.threadBytes),
      after: count(),
      to: z.array(z.custom<string>((value) => typeof value === "string" && HANDLE.test(value))),
      urgent: z.boolean(),
    }),
  ),
);

export const decodeBoxPointer: Decoder<BoxPointer> = decoder(() => {
  const optionalCount = z.optional(count());
  return z.object({
    id: text(LIMITS.idBytes),
    thread: text(LIMITS.threadBytes),
    after: count(),
    size: optionalCount,
    since: optionalCount,
  });
});

export const decodeDeliveryState: Decoder<DeliveryState> = decoder(() =>
  z.object({
    state: z.enum(["unread", "claimed", "read", "dead", "discarded"]),
    claims: count(),
    changedAt: z.number(),
    note: z.optional(z.record(z.string(), z.unknown())),
  }),
);
