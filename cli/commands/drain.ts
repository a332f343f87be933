import type { Command } from "commander";
import { DEFAULT_DRAIN_LIMIT, type Drained, drain } from "../../src/bus/mail/drain.js";
import { toJson } from "../../src/core/json.js";
import { countOf } from "../../src/core/text.js";
import { asAgent } from "../context.js";
import { type CommonFlags, count, meOption } from "../flags.js";
import { addFilterFlags, type FilterFlags, filterOf, noteSealed } from "../mail.js";
import { report } from "../output.js";
import { drainedJson } from "../render/mail-json.js";
import { renderMessage } from "../render/message.js";

interface Flags extends CommonFlags, FilterFlags {
  limit: number;
  includeBody?: boolean;
}

export function define(command: Command): void {
  command
    .addOption(meOption())
    .option("--limit <n>", "at most this many, urgent ones first; 0 takes all", count, DEFAULT_DRAIN_LIMIT)
    .option("--include-body", "put bodies in the JSON; text always has them")
    .option("--strict", "dead-letter mail from a sender that is not on the roster");
  addFilterFlags(command).action((flags: Flags) =>
    asAgent(flags, async (bus, me) => {
      const { limit, strict } = flags;
      await drain(bus, { me, limit, strict, ...filterOf(flags) }, (drained) => {
        const { messages, remaining, sealed } = drained;
        noteSealed(sealed);
        const items = messages.map((message) => drainedJson(message, flags.includeBody));
        return report(flags, { drained: items, count: items.length, remaining }, () => render(me, drained));
      });
    }),
  );
}

function render(me: string, { messages, remaining }: Drained): string {
  const blocks = messages.map((message) =>
    renderMessage(message, { body: true, context: message.context && toJson(message.context) }),
  );
  const heading = messages.length > 0 ? [`${countOf(messages.length, "new message")} for ${me}:`] : [];
  return [...heading, ...blocks, ...(remaining > 0 ? [`${remaining} more still waiting.`] : [])].join("\n\n");
}
