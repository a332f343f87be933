import { type JetStreamManager, StorageType, type StreamConfig } from "@nats-io/jetstream";
import * as z from "zod/mini";
import { newerFormat } from "../errors.js";
import type { StreamMessage } from "./stream.js";
import type { Subjects } from "./subjects.js";

const FORMAT = 1;

/** The header of a log message that holds its id. */
export const ID_HEADER = "Gatepost-Id";

/**
 * Says where an entry will be: next on `thread` after the sequence `after`. It is written before
 * the entry, so a crash leaves at worst a pointer to nothing, and never mail that nobody hears of.
 */
const place = { thread: z.string(), after: z.number() };

export const idPointerSchema = z.object({ ...place, to: z.array(z.string()), urgent: z.boolean() });
export type IdPointer = z.infer<typeof idPointerSchema>;

export const boxPointerSchema = z.object({
  ...place,
  id: z.string(),
  size: z.optional(z.number()),
  /** Set when written ahead of a move into the box: the delivery's revision before that move. */
  since: z.optional(z.number()),
});
export type BoxPointer = z.infer<typeof boxPointerSchema>;

export const deliveryStateSchema = z.object({
  state: z.enum(["unread", "claimed", "read", "dead", "discarded"]),
  claims: z.number(),
  changedAt: z.number(),
  note: z.optional(z.record(z.string(), z.unknown())),
});

/** `undefined` for garbage, which any client of the server can publish. */
export function decodeJson<Value>(schema: z.ZodMiniType<Value>, message?: StreamMessage): Value | undefined {
  try {
    return message && schema.parse(JSON.parse(Buffer.from(message.data).toString()));
  } catch {
    return undefined;
  }
}

/** Creating a stream that exists with the same settings succeeds, so this can be repeated. */
export async function createStreams(manager: JetStreamManager, subjects: Subjects): Promise<void> {
  const stream = (name: string, part: string, settings: Partial<StreamConfig>): Promise<unknown> =>
    manager.streams.add({
      name,
      subjects: [`${subjects.prefix}.${part}.>`],
      storage: StorageType.File,
      metadata: { gatepost_format: String(FORMAT) },
      deny_purge: true,
      ...settings,
    });
  await stream(subjects.boxStream, "box", {});
  await stream(subjects.stateStream, "state", { deny_delete: true, max_msgs_per_subject: 1 });
  await stream(subjects.logStream, "log", { deny_delete: true });
}

export async function checkFormat(manager: JetStreamManager, subjects: Subjects): Promise<void> {
  const { config } = await manager.streams.info(subjects.logStream);
  const format = Number(config.metadata?.gatepost_format);
  if (format > FORMAT) throw newerFormat(`The stream ${subjects.logStream}`, format, FORMAT);
}
