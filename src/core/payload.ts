import * as z from "zod/mini";
import { HANDLE } from "./names.js";

export const KINDS = [
  "brainstorm",
  "review_request",
  "review_response",
  "question",
  "answer",
  "decision",
  "status",
  "todo",
] as const;
export type Kind = (typeof KINDS)[number];

export const PRIORITIES = ["urgent", "normal", "low"] as const;
export type Priority = (typeof PRIORITIES)[number];

/** What a sender wrote, as it is stored. Digests and signatures cover its encoded bytes. */
export interface Payload {
  id: string;
  /** With `session` and `thread`, this ties a signature to one place. */
  project: string;
  session: string;
  thread: string;
  from: string;
  to: string[];
  /** RFC 3339. For people only: order comes from the store. */
  created: string;
  subject: string;
  /** UTF-8. Bytes, because MessagePack decoders drop the BOM of a string. */
  body: Uint8Array;
  kind?: Kind | undefined;
  priority?: Priority | undefined;
  labels?: string[] | undefined;
  refs?: string[] | undefined;
  /** A JSON object as text, so that no number is rounded. */
  context?: string | undefined;
  reply_to?: string | undefined;
  reply_project?: string | undefined;
  from_project?: string | undefined;
  /** History from another tool, which carries no chain. */
  imported?: boolean | undefined;
  /** The digest of the admitted message before this one on a governed thread. */
  prev?: string | undefined;
  /** The digest of what this message passes judgment on. */
  covers?: string | undefined;
  /** Structured content for the thread's rules, which check it themselves. */
  data?: unknown;
}

// Schemas are shared between fields: building each one costs start-up time.
const text = z.string();
const optionalText = z.optional(text);
const optionalTexts = z.optional(z.array(text));

export const handleSchema: z.ZodMiniType<string> = z.string().check(z.regex(HANDLE));
export const bytesSchema: z.ZodMiniType<Uint8Array> = z.custom<Uint8Array>(
  (value) => value instanceof Uint8Array,
  "expected bytes",
);

export const payloadSchema: z.ZodMiniType<Payload> = z.object({
  id: text,
  project: text,
  session: text,
  thread: text,
  from: handleSchema,
  to: z.array(handleSchema),
  created: text,
  subject: text,
  body: bytesSchema,
  kind: z.optional(z.enum(KINDS)),
  priority: z.optional(z.enum(PRIORITIES)),
  labels: optionalTexts,
  refs: optionalTexts,
  context: optionalText,
  reply_to: optionalText,
  reply_project: optionalText,
  from_project: optionalText,
  imported: z.optional(z.boolean()),
  prev: optionalText,
  covers: optionalText,
  data: z.optional(z.unknown()),
});

export function bodyText({ body }: Pick<Payload, "body">): string {
  return Buffer.from(body.buffer, body.byteOffset, body.byteLength).toString("utf8");
}
