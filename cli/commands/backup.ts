import { statSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { backup } from "../../src/bus/data/export.js";
import { fileStamp } from "../../src/bus/data/jsonl/write.js";
import { usageError } from "../../src/core/errors.js";
import { countOf, shellWord } from "../../src/core/text.js";
import { withBus } from "../context.js";
import { refuseSession } from "../data/destination.js";
import { withProgress } from "../data/progress.js";
import { lines } from "../data/render.js";
import type { CommonFlags } from "../flags.js";
import { report } from "../output.js";

interface Flags extends CommonFlags {
  out?: string;
  force?: boolean;
}

export function define(command: Command): void {
  command
    .argument("[file]", "the file to write, or a folder in which to make one")
    .option("--out <file>", "the same, as for export")
    .option("--force", "replace that file if it exists")
    .action((file: string | undefined, flags: Flags) => {
      refuseSession(flags);
      const path = pathFor(file ?? flags.out);
      return withBus(flags, async (bus) => {
        const result = await withProgress((progressing) =>
          backup(bus, { path, force: flags.force, ...progressing }),
        );
        await report(flags, result, () =>
          lines(
            `Backed up ${countOf(result.entries, "record")}.`,
            `To restore: amq restore ${shellWord(result.path)}`,
          ),
        );
      });
    });
}

/** There is no default: beside the store a backup dies with it, and in the checkout Git would take it. */
function pathFor(given: string | undefined): string {
  if (!given || given === "-")
    throw usageError(
      "NO_FILE",
      "A backup needs a file.",
      "Name a file or a folder outside the project: amq backup ~/backups",
    );
  const isFolder = statSync(given, { throwIfNoEntry: false })?.isDirectory();
  return isFolder ? join(given, `gatepost-${fileStamp()}.jsonl.gz`) : given;
}
