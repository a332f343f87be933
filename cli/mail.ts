import type { Command } from "commander";
import type { Bus } from "../src/bus/bus.js";
import type { MailFilter } from "../src/bus/mail/inbox.js";
import type { Sent } from "../src/bus/mail/post.js";
import { countOf, safeLine } from "../src/core/text.js";
import { type CommonFlags, repeated } from "./flags.js";
import { note, report } from "./output.js";
import { sentJson } from "./render/mail-json.js";

export interface FilterFlags extends Omit<MailFilter, "labels"> {
  label?: string[];
}

export function addFilterFlags(command: Command): Command {
  return command
    .option("--from <handle>", "only from this sender")
    .option("--thread <name>", "only on this thread")
    .option("--kind <kind>", "only of this kind")
    .option("--priority <priority>", "only of this priority")
    .option("--label <label>", "only with this label; repeat it to require several", repeated);
}

export function filterOf({ from, thread, kind, priority, label }: FilterFlags): MailFilter {
  return { from, thread, kind, priority, labels: label };
}

export function noteSealed(sealed: number): void {
  if (sealed > 0) note(`${countOf(sealed, "sealed message")} will arrive once you have sent your own part.`);
}

export function describeSent({ id, to, thread, duplicate }: Sent): string {
  return safeLine(`${duplicate ? "Already sent" : "Sent"} ${id} to ${to.join(",")} on ${thread}`);
}

export function reportSent(bus: Bus, flags: CommonFlags, sent: Sent): Promise<void> {
  return report(flags, sentJson(bus, sent), () => describeSent(sent));
}
