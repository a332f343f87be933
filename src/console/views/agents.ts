import type { Bus } from "../../bus/bus.js";
import { ACTIVE_MS, type Attendee, who } from "../../bus/presence.js";
import { backlogs } from "../../bus/status.js";
import { listTopics } from "../../bus/topics/catalogue.js";

export interface AgentView extends Attendee {
  session: string;
  state: "stuck" | "active" | "idle";
  unread: number;
  oldest_age_seconds: number;
  /** How many topics wait on it. Carrying out a plan is not counted, since that is long and silent work. */
  turns: number;
}

const ORDER: readonly AgentView["state"][] = ["stuck", "active", "idle"];

/** The roster of this session, and whoever has been at work in another. Those that are stuck come first. */
export async function agentsView(bus: Bus): Promise<AgentView[]> {
  const [attendance, inboxes, topics] = await Promise.all([who(bus), backlogs(bus), listTopics(bus)]);
  const turns = new Map<string, number>();
  for (const { session, spec } of topics) {
    for (const agent of spec?.phase === "execute" ? [] : (spec?.waiting_on ?? []))
      turns.set(`${session}/${agent}`, (turns.get(`${session}/${agent}`) ?? 0) + 1);
  }
  const describe = (session: string, attendee: Attendee): AgentView => {
    const { handle, active, last_seen } = attendee;
    const inbox = inboxes.find((each) => each.session === session && each.agent === handle);
    const { count: unread = 0, oldest_age_seconds = 0 } = inbox ?? {};
    const owed = turns.get(`${session}/${handle}`) ?? 0;
    const stuck = oldest_age_seconds * 1000 >= ACTIVE_MS || (owed > 0 && !active && last_seen !== undefined);
    const state = stuck ? "stuck" : active ? "active" : "idle";
    return { ...attendee, session, state, unread, oldest_age_seconds, turns: owed };
  };
  return attendance
    .flatMap(({ name, agents }) =>
      agents.filter(({ kind }) => kind === "agent").map((each) => describe(name, each)),
    )
    .filter(({ session, last_seen, unread }) => session === bus.session || last_seen || unread > 0)
    .sort((one, other) => ORDER.indexOf(one.state) - ORDER.indexOf(other.state));
}
