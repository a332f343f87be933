import { isRecord, parseJson } from "../core/json.js";
import { USER } from "../core/names.js";
import { bodyText, type Kind, type Priority } from "../core/payload.js";
import { fingerprintOf } from "../keys/signing.js";
import { blankPayload } from "./entries.js";
import { sentTo } from "./mail/address.js";
import type { Judged } from "./standing.js";

/** A message without its body, as one reader may see it. */
export interface Header {
  id: string;
  from: string;
  to: string[];
  thread: string;
  subject: string;
  created: string;
  /** Its place in the store-wide order. */
  position: number;
  priority?: Priority | undefined;
  kind?: Kind | undefined;
  labels?: string[] | undefined;
  refs?: string[] | undefined;
  /** A number too precise for a double is a `LosslessNumber`; `toJson` prints it whole. */
  context?: Record<string, unknown> | undefined;
  reply_to?: string | undefined;
  reply_project?: string | undefined;
  from_project?: string | undefined;
  /** Its subject, body, labels and context are withheld for now. */
  sealed?: true | undefined;
  /** Why it moves nothing. */
  ignored?: string | undefined;
  /** The fingerprint of the approver who signed it. */
  signed_by?: string | undefined;
  /** It is from `user`, a name that anyone can type, and no approver signed it. */
  unsigned?: true | undefined;
}

export interface Message extends Header {
  body: string;
}

export function toHeader({ entry, sealed, ignored }: Judged): Header {
  // What a forger wrote is not shown under the name that it borrowed.
  const payload = entry.flaw ? blankPayload(entry.payload) : entry.payload;
  const { id, from, to, thread, subject, created, priority, kind, labels, refs } = payload;
  const envelope = {
    id,
    from,
    to: [...(sentTo(payload)?.to ?? []), ...to],
    thread,
    subject,
    created,
    position: entry.position,
    priority,
    kind,
    ignored,
  };
  if (sealed) {
    return {
      ...envelope,
      subject: "",
      labels: labels?.filter((label) => /^(workflow|phase):/.test(label)),
      sealed,
    };
  }
  const { context, reply_to, reply_project, from_project } = payload;
  const signed = from === USER && entry.approver !== undefined;
  return {
    ...envelope,
    labels,
    refs,
    context: context === undefined ? undefined : readContext(context),
    reply_to,
    reply_project,
    from_project,
    signed_by: signed ? fingerprintOf(entry.approver ?? "") : undefined,
    unsigned: (from === USER && !signed) || undefined,
  };
}

export function toMessage(judged: Judged): Message {
  return {
    ...toHeader(judged),
    body: judged.sealed || judged.entry.flaw ? "" : bodyText(judged.entry.payload),
  };
}

/** Our own writers check the context; one that another client wrote badly must not break a reader. */
function readContext(text: string): Record<string, unknown> {
  try {
    const context = parseJson(text);
    if (isRecord(context)) return context;
  } catch {
    // Shown as text below.
  }
  return { unreadable: text };
}
