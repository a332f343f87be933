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

export function handleSchema(): z.ZodMiniType<string> {
  return z.custom((value) => typeof value === "string" && HANDLE.test(value), "expected a handle");
}

export function bodyText({ body }: Pick<Payload, "body">): string {
  return Buffer.from(body.buffer, body.byteOffset, body.byteLength).toString("utf8");
}
