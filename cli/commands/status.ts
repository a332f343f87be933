import type { Command } from "commander";
import { amqWarnings } from "../../src/bus/data/amq/leftovers.js";
import { status } from "../../src/bus/status.js";
import { asReader } from "../context.js";
import { type CommonFlags, meOption } from "../flags.js";
import { report } from "../output.js";
import { renderStatus } from "../render/status.js";

export function define(command: Command): void {
  command
    .addOption(meOption("whose view to show (default: $AM_ME, else the person's)"))
    .action((flags: CommonFlags) =>
      asReader(flags, async (bus, me) => {
        const result = await status(bus, me);
        const warnings = amqWarnings(bus.root);
        await report(flags, { ...result, warnings }, () => renderStatus(result, warnings));
      }),
    );
}
