import type { Bus } from "../../src/bus/bus.js";
import type { DrainedMessage } from "../../src/bus/mail/drain.js";
import type { Routed } from "../../src/bus/mail/route.js";
import type { Header, Message } from "../../src/bus/message.js";

// The JSON shapes of the mail commands. Scripts written for AMQ rely on these keys.

type Json = Record<string, unknown>;

/** How far its sender's name can be trusted, and where that sender is. Each key is there only when it applies. */
function standing({ sealed, ignored, signed_by, unsigned, reply_to, from_project }: Header): Json {
  return { sealed, ignored, signed_by, unsigned, reply_to, from_project };
}

function marks(header: Header): Json {
  return { priority: header.priority, kind: header.kind, labels: header.labels, ...standing(header) };
}

export function sentJson(bus: Bus, { route, ...sent }: Routed): Json {
  const { root = bus.sessionRoot, copy_error = "", ...crossing } = route ?? {};
  return {
    ...sent,
    outbox: { error: copy_error, written: copy_error === "" },
    root,
    session: route?.target_session ?? bus.session,
    source_root: bus.sessionRoot,
    ...(route && { [route.target_project ? "cross_project" : "cross_session"]: true, ...crossing }),
  };
}

/** A message is not a file, so this only names it. */
export function pathOf(bus: Bus, id: string): string {
  return `${bus.sessionRoot}#${id}`;
}

export function listedJson(bus: Bus, header: Header, box?: string): Json {
  const { id, from, subject, thread, created } = header;
  const parse_error = from === "" ? header.ignored : undefined;
  return { id, from, subject, thread, created, box, path: pathOf(bus, id), ...marks(header), parse_error };
}

export function threadJson(message: Header & { body?: string }, includeBody: boolean | undefined): Json {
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
