import { type Command, Option } from "commander";
import { list } from "../../src/bus/mail/inbox.js";
import { asOnlooker } from "../context.js";
import { type CommonFlags, count, meOption } from "../flags.js";
import { addFilterFlags, type FilterFlags, filterOf, noteMailElsewhere, noteSealed } from "../mail.js";
import { report, warn } from "../output.js";
import { listedJson } from "../render/mail-json.js";
import { renderLine } from "../render/message.js";

interface Flags extends CommonFlags, FilterFlags {
  cur?: boolean;
  limit?: number;
  offset?: number;
}

export function define(command: Command): void {
  command
    .addOption(meOption())
    .addOption(new Option("--new", "unread mail (the default)").conflicts("cur"))
    .option("--cur", "mail that has been read");
  addFilterFlags(command)
    .option("--limit <n>", "at most this many; 0 lists all", count)
    .option("--offset <n>", "skip this many first", count)
    .action((flags: Flags) =>
      asOnlooker(flags, async (bus, me) => {
        const { limit, offset } = flags;
        const box = flags.cur ? "cur" : "new";
        const { messages, sealed, unreadable } = await list(bus, {
          me,
          box,
          limit,
          offset,
          ...filterOf(flags),
        });
        for (const id of unreadable) warn(`${id} cannot be read; \`amq read --id ${id}\` says why.`);
        noteSealed(sealed);
        if (messages.length === 0 && box === "new") await noteMailElsewhere(bus, me);
        const json = messages.map((message) => listedJson(bus, message, box));
        await report(flags, json, () => messages.map(renderLine).join("\n") || "No messages.");
      }),
    );
}
