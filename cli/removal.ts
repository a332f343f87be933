import type { Command } from "commander";
import { safeLine } from "../src/core/text.js";
import type { CommonFlags } from "./flags.js";
import { note, report } from "./output.js";

export interface RemovalFlags extends CommonFlags {
  dryRun?: boolean;
  yes?: boolean;
}

export function addRemovalFlags(command: Command): Command {
  return command.option("--dry-run", "only show what would be removed").option("--yes", "do not ask first");
}

/** Shows the candidates, or asks and removes them. `remove` says how many it did. */
export async function confirmAndRemove(
  flags: RemovalFlags,
  noun: string,
  candidates: readonly string[],
  remove: () => number | Promise<number>,
): Promise<void> {
  const count = candidates.length;
  if (count === 0) return report(flags, { candidates, count, removed: 0 }, () => `No ${noun}s to remove.`);
  if (flags.dryRun) {
    return report(flags, { candidates, count }, () =>
      [`Would remove ${count} ${noun}(s):`, ...candidates.map(safeLine)].join("\n  "),
    );
  }
  const agreed = flags.yes || (await isConfirmed(`Remove ${count} ${noun}(s)?`));
  if (!agreed) note("--yes removes without asking.");
  const removed = agreed ? await remove() : 0;
  return report(flags, { removed }, () => `Removed ${removed} ${noun}(s).`);
}

/** Scripts pipe the answer in, so this takes no terminal. The end of input is a no. */
async function isConfirmed(question: string): Promise<boolean> {
  const { createInterface } = process.getBuiltinModule("node:readline");
  const lines = createInterface({
    input: process.stdin,
    output: process.stderr,
    prompt: `${question} [y/N] `,
  });
  lines.prompt();
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!lines.terminal) process.stderr.write("\n");
  return /^y(es)?$/i.test(value.trim());
}
