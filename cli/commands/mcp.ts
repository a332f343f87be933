import type { Command } from "commander";
import { requireMailbox } from "../../src/bus/roster.js";
import { GatepostError } from "../../src/core/errors.js";
import { USER } from "../../src/core/names.js";
import { serveMcp } from "../../src/mcp/server.js";
import { asAgent } from "../context.js";
import { type CommonFlags, meOption } from "../flags.js";
import { warn } from "../output.js";

export function define(command: Command): void {
  command
    .addOption(meOption("the agent that every tool acts as (default: $AM_ME)"))
    .action((flags: CommonFlags) =>
      asAgent(flags, async (bus, me) => {
        if (me === USER) {
          throw new GatepostError("refused", "NOT_THE_USER", `An MCP server cannot act as ${USER}.`, {
            next: "Give an agent's handle in --me.",
          });
        }
        await requireMailbox(bus, me);
        await serveMcp({ caller: async () => ({ bus, me }), onError: ({ message }) => warn(message) });
      }),
    );
}
