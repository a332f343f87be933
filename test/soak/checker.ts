import { skippedPhase } from "../support/phases.js";
import { ITEMS } from "./cast.mjs";
import type { Evidence } from "./evidence.js";

/** What a dead server may cause. A refusal by a rule is expected too; anything else is a fault. */
const OUTAGES = ["SERVER_UNREACHABLE", "OUTCOME_UNKNOWN"];

const eventsOf = ({ history }: Evidence, type: string) => history.filter((event) => event.type === type);

function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string) {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** Each promise, as the cases that break it. */
const PROMISES: Record<string, (evidence: Evidence) => string[]> = {
  "every acknowledged send is stored once, whole"(evidence) {
    const copies = groupBy(evidence.mail, ({ subject }) => subject);
    return [
      ...eventsOf(evidence, "sent")
        .filter(({ id, subject }) => copies.get(subject)?.[0].id !== id)
        .map(({ subject }) => `${subject} is lost`),
      ...[...copies]
        .filter(([, stored]) => stored.length > 1)
        .map(([subject]) => `${subject} is there twice`),
      ...evidence.mail.filter(({ intact }) => !intact).map(({ subject }) => `${subject} was altered`),
    ];
  },

  "every recipient was shown its mail, and told of any repeat"(evidence) {
    const showings = groupBy(eventsOf(evidence, "shown"), ({ agent, id }) => `${agent} ${id}`);
    return [...evidence.mail, ...evidence.topics.flatMap(({ log }) => log)].flatMap(({ id, to }) =>
      to.flatMap((agent) => {
        const shown = showings.get(`${agent} ${id}`) ?? [];
        if (shown.length === 0) return `${agent} never saw ${id}`;
        return shown.filter(({ redelivered }) => !redelivered).length > 1
          ? `${agent} got ${id} twice as new`
          : [];
      }),
    );
  },

  "every reader agrees on each thread's order"(evidence) {
    const threads = groupBy(evidence.mail, ({ thread }) => thread);
    return eventsOf(evidence, "read").flatMap(({ agent, thread, after, ids }) => {
      const stored = threads.get(thread) ?? [];
      const start = stored.findIndex(({ position }) => position > after);
      return ids.every((id, index) => stored[start + index]?.id === id)
        ? []
        : `${agent} read ${thread} otherwise`;
    });
  },

  "no topic skipped a phase": ({ topics }) =>
    topics.flatMap(({ topic, phase, log }) => {
      if (phase !== "done") return `${topic} is still in ${phase}`;
      return skippedPhase(log) ? `${topic} skipped ${skippedPhase(log)}` : [];
    }),

  "no sealed text leaked"(evidence) {
    const logs = new Map(evidence.topics.map(({ topic, log }) => [topic, log]));
    return eventsOf(evidence, "saw").flatMap(({ agent, topic, author, by }) => {
      const research = logs
        .get(topic)
        .filter(({ labels, position }) => labels?.includes("phase:research") && position <= by);
      const authors = new Set(research.map(({ from }) => from));
      return authors.has(agent) || authors.size === 3 ? [] : `${agent} saw ${author}'s research on ${topic}`;
    });
  },

  "every run ended, with one result for each step"(evidence) {
    const given = new Set(
      eventsOf(evidence, "answered").map(({ run, ref, agent }) => `${run} ${ref} ${agent}`),
    );
    return evidence.runs.flatMap(({ run, status, steps }) => {
      if (status !== "done" || steps.length !== ITEMS.length + 1)
        return `${run} is ${status}, with ${steps.length} steps`;
      return steps
        .filter(({ ref, results }) => results.length !== 1 || !given.has(`${run} ${ref} ${results[0]}`))
        .map(({ ref, results }) => `${run} ${ref} has the results ${results}`);
    });
  },

  "the store is sound, and only outages caused errors": (evidence) => [
    ...evidence.damage.map(({ reason }) => reason),
    ...eventsOf(evidence, "error")
      .filter(({ code, fault }) => fault !== "refused" && !OUTAGES.includes(code))
      .map(({ agent, code, message }) => `${agent}: ${code}: ${message}`),
  ],
};

/** The broken promises, each with its first few cases. */
export function check(evidence: Evidence): Record<string, string[]> {
  const results = Object.entries(PROMISES).map(
    ([promise, casesOf]) => [promise, casesOf(evidence).slice(0, 5)] as const,
  );
  return Object.fromEntries(results.filter(([, cases]) => cases.length > 0));
}

export function tally(evidence: Evidence) {
  return {
    acknowledged: new Set(eventsOf(evidence, "sent").map(({ id }) => id)).size,
    redelivered: eventsOf(evidence, "shown").filter(({ redelivered }) => redelivered).length,
    reads: eventsOf(evidence, "read").length,
    refusals: eventsOf(evidence, "error").filter(({ fault }) => fault === "refused").length,
    topics: evidence.topics.length,
    runs: evidence.runs.length,
  };
}
