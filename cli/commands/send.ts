import type { Command } from "commander";
import { send } from "../../src/bus/mail/send.js";
import { addContentFlags, type ContentFlags, readContent } from "../content.js";
import { asAgent } from "../context.js";
import { type CommonFlags, meOption, repeated } from "../flags.js";
import { reportSent } from "../mail.js";

interface Flags extends CommonFlags, ContentFlags {
  to: string[];
  thread?: string;
  refs?: string[];
  allowSelf?: boolean;
}

export function define(command: Command): void {
  command
    .addOption(meOption())
    .requiredOption("--to <handles>", "the recipients, separated by commas", repeated)
    .option("--thread <name>", "the thread (default with one recipient: p2p/<a>__<b>)");
  addContentFlags(command, { kind: true })
    .option("--refs <ids>", "the messages that it refers to", repeated)
    .option("--allow-self", "accept yourself as a recipient")
    .action((flags: Flags) =>
      asAgent(flags, async (bus, from) => {
        const { to, thread, refs, allowSelf } = flags;
        const sent = await send(bus, {
          ...(await readContent(bus, flags)),
          from,
          to,
          thread,
          refs,
          allowSelf,
        });
        await reportSent(bus, flags, sent);
      }),
    );
}
