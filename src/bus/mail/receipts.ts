import type { Entry } from "../../core/entry.js";
import { type Delivery, PAGE } from "../../store/port.js";
import type { Bus } from "../bus.js";
import { requireMailbox } from "../roster.js";
import { type WaitOptions, waitUntil } from "../wait.js";
import { sentFrom, sentTo } from "./address.js";
import { checkId } from "./find.js";
import { visit } from "./route.js";

export const STAGES = ["drained", "dlq"] as const;
export type Stage = (typeof STAGES)[number];

/** That a recipient has read a message, or that it went to that recipient's dead letters. */
export interface Receipt {
  schema: 1;
  msg_id: string;
  thread: string;
  sender: string;
  consumer: string;
  stage: Stage;
  emitted_at: string;
  /** Why it is a dead letter. */
  detail?: string | undefined;
}

const STAGE_OF: Partial<Record<Delivery["state"], Stage>> = {
  read: "drained",
  dead: "dlq",
  discarded: "dlq",
};

export function receiptOf(
  { payload, flaw }: Entry,
  { id, agent, state, changedAt, note }: Delivery,
): Receipt | undefined {
  const stage = STAGE_OF[state];
  if (!stage) return undefined;
  return {
    schema: 1,
    msg_id: id,
    thread: payload.thread,
    sender: flaw ? "" : payload.from,
    consumer: agent,
    stage,
    emitted_at:
      exactTime(note?.emitted_at, changedAt) ??
      (changedAt > 0 ? new Date(changedAt).toISOString() : payload.created),
    detail: stage === "dlq" && typeof note?.detail === "string" ? note.detail : undefined,
  };
}

/** An imported receipt's time as AMQ wrote it, while the delivery is still as it was imported. */
export function exactTime(noted: unknown, changedAt: number): string | undefined {
  return typeof noted === "string" && Date.parse(noted) === changedAt ? noted : undefined;
}

export interface ReceiptsOptions {
  me: string;
  /** Only this message's. */
  id?: string | undefined;
  stage?: Stage | undefined;
}

/** The receipts of the mail that an agent received and of the mail that it sent, oldest first. */
export async function listReceipts(bus: Bus, { me, id, stage }: ReceiptsOptions): Promise<Receipt[]> {
  await requireMailbox(bus, me);
  const receipts =
    id === undefined
      ? [...(await receivedReceipts(bus, me)), ...(await sentReceipts(bus, me))]
      : await watchOver(bus, { me, id: checkId(id) }, async (_, look) =>
          (await look()).map(({ receipt }) => receipt),
        );
  return receipts
    .filter((receipt) => receipt !== undefined)
    .filter((receipt) => receipt.stage === (stage ?? receipt.stage))
    .sort((one, other) => Date.parse(one.emitted_at) - Date.parse(other.emitted_at));
}

export interface ReceiptWaitOptions extends WaitOptions {
  me: string;
  id: string;
  /** `drained` unless given. */
  stage?: Stage | undefined;
  /** For a sender: the one recipient to wait for, instead of all. */
  consumer?: string | undefined;
}

export type ReceiptWaited = { event: "matched" | "dead_letter"; receipt: Receipt } | { event: "timeout" };

/**
 * Waits for a recipient's own receipt or, for the sender, until every recipient has one, and gives
 * the last. A dead letter ends a wait for `drained`, which would otherwise be in vain.
 */
export async function waitForReceipt(bus: Bus, options: ReceiptWaitOptions): Promise<ReceiptWaited> {
  const { me, consumer, stage = "drained" } = options;
  await requireMailbox(bus, me);
  return watchOver(bus, { me, consumer, id: checkId(options.id) }, async (there, look) => {
    const check = async (): Promise<ReceiptWaited | undefined> => {
      const receipts = (await look()).map(({ receipt }) => receipt);
      const dead = receipts.find((receipt) => receipt?.stage === "dlq");
      if (dead) return { event: stage === "dlq" ? "matched" : "dead_letter", receipt: dead };
      const reached = receipts.filter((receipt): receipt is Receipt => receipt?.stage === stage);
      const last = reached
        .sort((one, other) => Date.parse(one.emitted_at) - Date.parse(other.emitted_at))
        .at(-1);
      return last && reached.length === receipts.length ? { event: "matched", receipt: last } : undefined;
    };
    const interest = consumer
      ? { inbox: { session: there.session, agent: consumer } }
      : { everything: true as const };
    return (await waitUntil(there, interest, check, options)) ?? { event: "timeout" };
  });
}

export async function findEntry(bus: Bus, id: string): Promise<Entry | undefined> {
  const stored = await bus.store.get(bus.session, id);
  return (await bus.open(stored ? [stored] : []))[0];
}

export interface Fate {
  delivery: Delivery;
  receipt: Receipt | undefined;
}

/** What has become of a message of this session, for each recipient. */
export async function fatesOf(bus: Bus, entry: Entry): Promise<Fate[]> {
  const deliveries = await bus.store.deliveries(bus.session, entry.payload.id);
  return deliveries.map((delivery) => ({ delivery, receipt: receiptOf(entry, delivery) }));
}

/** Hands `work` a way to look at the deliveries of a message that concern an agent, wherever it went. */
async function watchOver<Result>(
  bus: Bus,
  { me, id, consumer }: { me: string; id: string; consumer?: string | undefined },
  work: (there: Bus, look: () => Promise<Fate[]>) => Promise<Result>,
): Promise<Result> {
  let entry = await findEntry(bus, id);
  const isSender = (): boolean => entry?.payload.from === me && !sentFrom(entry.payload);
  const lookFrom = (places: readonly Bus[]) => async (): Promise<Fate[]> => {
    entry ??= await findEntry(bus, id);
    const found = entry;
    const fates = found ? (await Promise.all(places.map((place) => fatesOf(place, found)))).flat() : [];
    return fates.filter(({ delivery: { agent } }) => agent === (isSender() ? (consumer ?? agent) : me));
  };
  const remote = entry && isSender() ? sentTo(entry.payload) : undefined;
  return remote
    ? visit(bus, remote, (there) => work(there, lookFrom([there, bus])))
    : work(bus, lookFrom([bus]));
}

async function receivedReceipts(bus: Bus, agent: string): Promise<(Receipt | undefined)[]> {
  const receipts: (Receipt | undefined)[] = [];
  for (const box of ["cur", "dead"] as const) {
    for await (const page of bus.store.inbox({ session: bus.session, agent, box })) {
      const entries = await bus.open(page.map(({ entry }) => entry));
      receipts.push(...page.map(({ delivery }, index) => receiptOf(entries[index] as Entry, delivery)));
    }
  }
  return receipts;
}

/** Looks in every session, since mail that crossed to one is delivered there. */
async function sentReceipts(bus: Bus, agent: string): Promise<(Receipt | undefined)[]> {
  const receipts: (Receipt | undefined)[] = [];
  for (const session of new Set([bus.session, ...(await bus.control()).sessions])) {
    const isOwn = ({ payload }: Entry): boolean => {
      const origin = sentFrom(payload);
      return origin?.project === undefined && (origin?.session ?? session) === bus.session;
    };
    for await (const page of bus.store.sent({ session, agent })) {
      const entries = (await bus.open(page)).filter(isOwn);
      while (entries.length > 0) {
        const fates = await Promise.all(
          entries.splice(0, PAGE.first).map((entry) => fatesOf(bus.inSession(session), entry)),
        );
        // What an agent sent to itself is among what it received.
        const others = fates
          .flat()
          .filter(({ delivery }) => delivery.agent !== agent || session !== bus.session);
        for (const { receipt } of others) receipts.push(receipt);
      }
    }
  }
  return receipts;
}
