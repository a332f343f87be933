import type { Command } from "commander";
import { restore } from "../../src/bus/data/restore.js";
import { GatepostError } from "../../src/core/errors.js";
import { USER } from "../../src/core/names.js";
import { identityOf } from "../context.js";
import { addDestinationFlags, type DestinationFlags, destinationOf } from "../data/destination.js";
import { withProgress } from "../data/progress.js";
import { renderRestored, warnOfWithheld } from "../data/render.js";
import { report } from "../output.js";

interface Flags extends DestinationFlags {
  force?: boolean;
}

export function define(command: Command): void {
  addDestinationFlags(command)
    .argument("<file>", "a file that backup wrote")
    .option("--force", "move the store of an existing root aside")
    .action(async (source: string, flags: Flags) => {
      const { force } = flags;
      // Going back in time could undo a denial or an abort.
      if (force && (identityOf(flags) ?? USER) !== USER) {
        throw new GatepostError(
          "needs-person",
          "NOT_THE_USER",
          "An agent does not replace a project's store.",
          {
            next: "Ask the person to run this command in a shell of their own.",
          },
        );
      }
      const result = await withProgress((progressing) =>
        restore({ source, force, ...destinationOf(flags), ...progressing }),
      );
      warnOfWithheld(result.withheld);
      await report(flags, result, () => renderRestored(result));
    });
}
