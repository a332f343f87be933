import type { Command } from "commander";
import { watch } from "../../src/bus/mail/inbox.js";
import { asAgent } from "../context.js";
import { exitWith } from "../exit.js";
import { type CommonFlags, meOption, timeoutOption } from "../flags.js";
import { addFilterFlags, type FilterFlags, filterOf } from "../mail.js";
import { report } from "../output.js";
import { listedJson } from "../render/mail-json.js";
import { renderLine } from "../render/message.js";

interface Flags extends CommonFlags, FilterFlags {
  timeout: number;
  poll?: boolean;
}

export function define(command: Command): void {
  command
    .addOption(meOption())
    .addOption(timeoutOption("60s"))
    .option("--poll", "look five times a second, where a file system sends no change events");
  addFilterFlags(command).action((flags: Flags) =>
    asAgent(flags, async (bus, me) => {
      const watched = await watch(bus, {
        me,
        timeoutMs: flags.timeout,
        poll: flags.poll,
        ...filterOf(flags),
      });
      if (watched.event === "timeout") {
        exitWith("timeout");
        return report(flags, watched, () => "No new messages (timeout)");
      }
      const { event, messages } = watched;
      const title = event === "existing" ? "Found existing messages:" : "New message(s) received:";
      const json = { event, messages: messages.map((message) => listedJson(bus, message)) };
      return report(flags, json, () => [title, ...messages.map(renderLine)].join("\n  "));
    }),
  );
}
