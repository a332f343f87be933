import type { Command } from "commander";
import { splitWords } from "../../src/bus/mail/input.js";
import { readThread } from "../../src/bus/mail/thread.js";
import { asReader } from "../context.js";
import { type CommonFlags, count, readerOption, repeated } from "../flags.js";
import { report } from "../output.js";
import { threadJson } from "../render/mail-json.js";
import { renderLine, renderMessage } from "../render/message.js";

interface Flags extends CommonFlags {
  id: string;
  includeBody?: boolean;
  limit?: number;
  agents?: string[];
}

export function define(command: Command): void {
  command
    .requiredOption("--id <thread>", "the thread's name")
    .addOption(readerOption())
    .option("--include-body", "show the bodies too")
    .option("--limit <n>", "only the last so many", count)
    .option("--agents <handles>", "only what these agents sent or received", repeated)
    .action((flags: Flags) =>
      asReader(flags, async (bus, me) => {
        const { id, limit, includeBody } = flags;
        const messages = await readThread(bus, { id, me, limit, agents: splitWords(flags.agents) });
        const json = messages.map((message) => threadJson(message, includeBody));
        await report(flags, json, () =>
          includeBody
            ? messages.map((message) => renderMessage(message, { body: true })).join("\n\n")
            : messages.map(renderLine).join("\n"),
        );
      }),
    );
}
