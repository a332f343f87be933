import type { DrainedMessage } from "../../src/bus/mail/drain.js";
import type { Header } from "../../src/bus/message.js";
import { quoteBlock, safeLine } from "../../src/core/text.js";

type Shown = Header & Partial<DrainedMessage>;

/** Every line of an agent's text stands behind this, and no line of ours does. */
const BODY_PREFIX = "  | ";

export function renderBody(body: string): string {
  return quoteBlock(body, BODY_PREFIX);
}

export function senderOf({ from, signed_by, unsigned }: Header): string {
  if (signed_by) return `${from} (signed by ${signed_by})`;
  return unsigned ? `${from} (NOT SIGNED: anyone can use this name)` : from || "(unknown)";
}

/** A message as a block: our own facts first, each on a line, then the body, quoted. */
export function renderMessage(
  message: Shown,
  options: { body: boolean; context?: string | undefined },
): string {
  const fields: [name: string, value: string | false | undefined][] = [
    ["Ignored", message.ignored && !message.failure && message.ignored],
    ["Dead letter", message.failure?.detail],
    ["Redelivered", message.redelivered && "an earlier reader did not finish, so you may have seen it"],
    ["To", message.to.join(", ")],
    ["Thread", message.thread],
    ["ID", message.id],
    ["Subject", message.sealed ? "(sealed for now)" : message.subject],
    ["Kind", message.kind],
    ["Priority", message.priority !== "normal" && message.priority],
    ["Labels", message.labels?.join(", ")],
    ["Context", options.context],
    ["Created", message.created],
  ];
  const lines = fields.flatMap(([name, value]) => (value ? `  ${name}: ${safeLine(value)}` : []));
  const body = options.body && message.body ? [renderBody(message.body)] : [];
  return [`- From: ${senderOf(message)}`, ...lines, ...body].join("\n");
}

/** A message as one line. What its sender chose freely comes last, in quotes. */
export function renderLine(message: Header): string {
  const { created, id, kind, labels, priority, thread } = message;
  const subject = message.sealed
    ? "(sealed for now)"
    : message.subject
      ? JSON.stringify(message.subject)
      : "(no subject)";
  const facts = [
    created,
    id,
    senderOf(message),
    message.ignored && "IGNORED",
    priority !== "normal" && priority,
    kind,
  ];
  return safeLine([...facts, thread, labels && `[${labels.join(",")}]`, subject].filter(Boolean).join("  "));
}
