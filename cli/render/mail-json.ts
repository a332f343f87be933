import type { Bus } from "../../src/bus/bus.js";
import type { DrainedMessage } from "../../src/bus/mail/drain.js";
import type { Sent } from "../../src/bus/mail/post.js";
import type { Header, Message } from "../../src/bus/message.js";

// The JSON shapes of the mail commands. Scripts written for AMQ rely on these keys.

type Json = Record<string, unknown>;

/** What AMQ has no word for. Each key is there only when it applies. */
function standing({ sealed, ignored, signed_by, unsigned }: Header): Json {
  return { sealed, ignored, signed_by, unsigned };
}

function marks(header: Header): Json {
  return { priority: header.priority, kind: header.kind, labels: header.labels, ...standing(header) };
}

export function sentJson(bus: Bus, sent: Sent): Json {
  const root = bus.sessionRoot;
  return { ...sent, outbox: { error: "", written: true }, root, session: bus.session, source_root: root };
}

/** A message is not a file, so `path` only names it. */
export function listedJson(bus: Bus, header: Header, box?: string): Json {
  const { id, from, subject, thread, created } = header;
  return { id, from, subject, thread, created, box, path: `${bus.sessionRoot}#${id}`, ...marks(header) };
}

export function threadJson(message: Message, includeBody: boolean | undefined): Json {
  const { id, from, to, thread, subject, created } = message;
  const body = (includeBody && message.body) || undefined;
  return { id, from, to, thread, subject, created, body, ...marks(message) };
}

export function drainedJson(message: DrainedMessage, includeBody: boolean | undefined): Json {
  const { context, redelivered, failure } = message;
  const outcome = { moved_to_cur: !failure, moved_to_dlq: failure && true, parse_error: failure?.detail };
  return { ...threadJson(message, includeBody), context, ...outcome, redelivered };
}

export function readJson({
  body,
  position: _position,
  subject,
  ...header
}: Message & { redelivered?: true }): Json {
  return { body, header: { schema: 1, ...header, subject: subject || undefined } };
}
