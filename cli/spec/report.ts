import type { Bus } from "../../src/bus/bus.js";
import type { Sent } from "../../src/bus/mail/post.js";
import { specStatus } from "../../src/bus/topics/spec-status.js";
import { listOf, safeLine } from "../../src/core/text.js";
import type { CommonFlags } from "../flags.js";
import { describeSent } from "../mail.js";
import { report } from "../output.js";
import { sentJson } from "../render/mail-json.js";

/** Says what was sent, and where that leaves the topic. */
export async function reportStep(bus: Bus, flags: CommonFlags, sent: Sent, me?: string): Promise<void> {
  const { topic, phase, waiting_on, next } = await specStatus(bus, sent.thread, me);
  const turn = waiting_on.length > 0 ? `, waiting on ${listOf(waiting_on)}` : "";
  const lines = [describeSent(sent), `Phase: ${phase}${turn}`, ...(next ? [`Next: ${safeLine(next)}`] : [])];
  await report(flags, { ...sentJson(bus, sent), topic, phase, waiting_on, next }, () => lines.join("\n"));
}
