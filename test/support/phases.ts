import type { Message } from "../../src/index.js";

/**
 * The first phase that an approved topic did not pass in order, or nothing if it passed them all.
 * `log` is its two threads. This uses none of the fold's code, so that it can judge the fold.
 */
export function skippedPhase(log: readonly Omit<Message, "body">[]) {
  const counted = log
    .filter(({ ignored }) => !ignored)
    .toSorted((one, other) => one.position - other.position);
  const marked = (label: string, sender: string) =>
    counted.filter(({ from, labels }) => from === sender && labels?.includes(`phase:${label}`));
  const request = counted.find(({ labels }) => labels?.includes("phase:request"));
  if (!request) return "request";
  const { from: main, to: partners } = request;
  const approval = counted.findLast(({ subject, signed_by }) => subject.startsWith("APPROVED:") && signed_by);
  if (!approval) return "approval";
  const reviews = partners.map((partner) =>
    marked("review", partner).findLast(({ position }) => position < approval.position),
  );
  const stages = {
    research: [main, ...partners].map((agent) => marked("research", agent)[0]),
    discuss: [main, ...partners].map((agent) => marked("discuss", agent)[0]),
    draft: [marked("draft", main)[0], marked("draft", main).at(-1)],
    review: [
      ...reviews.map((review) => (review?.labels.includes("verdict:changes") ? undefined : review)),
      counted.find(({ id }) => id === approval.refs[0]),
    ],
    approval: [approval],
  };
  let reached = request.position;
  for (const [name, messages] of Object.entries(stages)) {
    const positions = messages.map((message) => message?.position ?? 0);
    if (Math.min(...positions) <= reached) return name;
    reached = Math.max(...positions);
  }
  return undefined;
}
