import { CONTROL_THREAD } from "../../control/state.js";
import { usageError } from "../../core/errors.js";
import { tooLarge } from "../../core/files.js";
import { LIMITS } from "../../core/limits.js";
import { canonicalThread } from "../../core/names.js";
import { bodyText } from "../../core/payload.js";
import type { StoredEntry } from "../../store/port.js";
import type { Bus } from "../bus.js";
import { type Header, toHeader } from "../message.js";
import { type Judged, judge } from "../standing.js";
import { isReadable, type MailFilter, matcherFor } from "./inbox.js";

export const DEFAULT_SEARCH_LIMIT = 50;
const EXCERPT = { before: 40, after: 120 } as const;

export interface SearchOptions extends MailFilter {
  /** Text that the subject, body, labels or context must hold, in any case. Of several, all must be there. */
  query: string | readonly string[];
  /** Decides which sealed messages can be found. A reader with no name finds none. */
  me?: string | undefined;
  /** The newest so many: 50 unless given, and 0 gives all. */
  limit?: number | undefined;
  allSessions?: boolean | undefined;
}

export interface Hit extends Header {
  session: string;
  /** The part of the body around the first match, on one line. */
  excerpt: string;
}

export interface Searched {
  /** Newest first. */
  hits: Hit[];
  /** How many messages match, those beyond the limit too. */
  total: number;
}

/** Reads the whole log. A sealed message is neither found nor counted, so that nothing can be guessed of it. */
export async function search(bus: Bus, options: SearchOptions): Promise<Searched> {
  const patterns = patternsOf([options.query].flat());
  const matches = await matcherFor(options);
  const limit = options.limit ?? DEFAULT_SEARCH_LIMIT;
  const holdsAll = (text: string): boolean => patterns.every((pattern) => pattern.test(text));
  // An envelope holds its text as plain UTF-8, so most need no decoding to be ruled out.
  const isCandidate = ({ session, envelope }: StoredEntry): boolean =>
    (options.allSessions ? session !== CONTROL_THREAD.session : session === bus.session) &&
    holdsAll(bodyText({ body: envelope }));
  const pages =
    options.thread && !options.allSessions
      ? bus.store.read({ session: bus.session, thread: canonicalThread(options.thread) })
      : bus.store.scan();
  let [hits, total]: [Hit[], number] = [[], 0];
  for await (const page of pages) {
    const entries = (await bus.open(page.filter(isCandidate))).filter(({ payload }) => {
      const { subject, labels = [], context = "" } = payload;
      return matches(payload) && holdsAll([subject, bodyText(payload), ...labels, context].join("\0"));
    });
    const found = (await judge(bus, entries, options.me)).filter(isReadable);
    total += found.length;
    hits = [...hits, ...found.slice(-limit).map((judged) => toHit(judged, patterns))].slice(-limit);
  }
  return { hits: hits.reverse(), total };
}

function patternsOf(terms: readonly string[]): RegExp[] {
  const wanted = terms.filter((term) => term.trim() !== "");
  if (wanted.length === 0) throw usageError("NO_QUERY", "There is nothing to search for.", "Give some text.");
  if (Buffer.byteLength(wanted.join("")) > LIMITS.subjectBytes)
    throw tooLarge("the query", LIMITS.subjectBytes);
  return wanted.map((term) => {
    // The same accented letter is stored composed or decomposed, depending on where it was typed.
    const forms = new Set([term, term.normalize("NFC"), term.normalize("NFD")]);
    return new RegExp([...forms].map((form) => form.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("|"), "iu");
  });
}

function toHit(judged: Judged, patterns: readonly RegExp[]): Hit {
  const { payload } = judged.entry;
  const body = bodyText(payload);
  const at = patterns.map((pattern) => body.search(pattern)).find((index) => index >= 0) ?? 0;
  const [start, end] = [Math.max(at - EXCERPT.before, 0), at + EXCERPT.after];
  const middle = body
    .slice(start, end)
    .replace(/\p{Surrogate}/gu, "")
    .replace(/\s+/g, " ")
    .trim();
  const excerpt = `${start > 0 ? "…" : ""}${middle}${end < body.length ? "…" : ""}`;
  return { ...toHeader(judged), session: payload.session, excerpt };
}
