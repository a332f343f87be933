import type { Bus } from "../bus/bus.js";
import { unread } from "../bus/mail/inbox.js";
import { type OwnSpec, specsOf } from "../bus/status.js";
import { gatesOf, isOpen, listTopics, type TopicSummary } from "../bus/topics/catalogue.js";
import { USER } from "../core/names.js";

/** `unread` does not see past this many, so beyond it only the count shows that mail has come. */
const SEEN_IN_FULL = 64;

export interface Inbox {
  unread: number;
  /** Changes when mail arrives. Absent when there is none. */
  mail?: string | undefined;
}

/** All that waits on an agent. */
export interface Duties extends Inbox {
  /** Its open topics. */
  specs: OwnSpec[];
  /** One for each topic where it is the agent's turn. It changes when the turn does. */
  turns: string[];
  /** It has asked the person something, or one of its topics waits on the person or is stuck. */
  awaitsPerson: boolean;
}

export async function topicsHere(bus: Bus): Promise<TopicSummary[]> {
  return (await listTopics(bus)).filter(({ session }) => session === bus.session);
}

export async function inboxOf(bus: Bus, me: string): Promise<Inbox> {
  const { count, sealed, newest } = await unread(bus, me);
  const depth = count + sealed >= SEEN_IN_FULL ? count : "";
  return { unread: count, mail: count > 0 ? `${newest?.id}:${depth}` : undefined };
}

export async function dutiesOf(bus: Bus, me: string): Promise<Duties> {
  const [topics, inbox] = await Promise.all([topicsHere(bus), inboxOf(bus, me)]);
  const specs = specsOf(topics, me).filter(isOpen);
  const sizes = new Map(topics.map(({ topic, size }) => [topic, size]));
  // Reports of progress do not make carrying out a plan a new turn.
  const turnOf = ({ topic, phase, draft }: OwnSpec): string =>
    `${topic}:${phase === "execute" ? draft : sizes.get(topic)}`;
  return {
    ...inbox,
    specs,
    turns: specs.filter(({ my_turn, stuck }) => my_turn && !stuck).map(turnOf),
    awaitsPerson:
      specs.some(({ waiting_on, stuck }) => stuck || waiting_on.includes(USER)) ||
      gatesOf(topics).some(({ from }) => from === me),
  };
}
