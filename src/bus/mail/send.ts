import { usageError } from "../../core/errors.js";
import { LIMITS } from "../../core/limits.js";
import { canonicalThread, checkHandle, familyOf, pairThread } from "../../core/names.js";
import type { Bus } from "../bus.js";
import { requireAgents } from "../roster.js";
import { type Content, checkContent, checkCount, splitWords } from "./input.js";
import { post, type Sent } from "./post.js";

export interface SendInput extends Content {
  from: string;
  /** May be empty on a spec that has begun, whose participants receive everything. */
  to: readonly string[];
  /** With one recipient, `p2p/<a>__<b>` unless given. */
  thread?: string | undefined;
  allowSelf?: boolean | undefined;
}

/** Resolves once the message is on disk and in every recipient's inbox. */
export async function send(bus: Bus, input: SendInput): Promise<Sent> {
  const from = checkHandle(input.from);
  const to = [...new Set(splitWords(input.to))].map((handle) => checkHandle(handle));
  checkCount(to.length, LIMITS.recipients, "recipients");
  const thread = input.thread?.trim() ? canonicalThread(input.thread) : undefined;
  if (to.length === 0 && familyOf(thread ?? "")?.family !== "spec") {
    throw usageError("NO_RECIPIENT", "The message has no recipient.", "Add --to HANDLE.");
  }
  if (to.includes(from) && !input.allowSelf) {
    throw usageError(
      "SELF_SEND",
      `${from} is both sender and recipient.`,
      "Check --to and --me, or add --allow-self.",
    );
  }
  if (thread === undefined && to.length > 1) {
    throw usageError("NO_THREAD", "A message to several recipients needs a thread.", "Add --thread NAME.");
  }
  const content = await checkContent(input);
  await requireAgents(bus, [from, ...to]);
  return post(
    bus,
    { from, to, thread: thread ?? pairThread(from, to[0] ?? from), ...content },
    input.idempotencyKey,
  );
}
