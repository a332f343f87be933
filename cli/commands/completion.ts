import { type Command, Option } from "commander";
import { candidatesAfter } from "../completion/candidates.js";
import { SCRIPTS } from "../completion/scripts.js";
import { print } from "../output.js";

export function define(command: Command): void {
  for (const [shell, script] of Object.entries(SCRIPTS)) {
    command
      .command(shell)
      .description(`Print the script for ${shell}`)
      // How a script asks what may follow the words typed so far, which it joins with line breaks.
      .addOption(new Option("--after <words>").hideHelp())
      .action(async ({ after }: { after?: string }) =>
        print(after === undefined ? script : (await candidatesAfter(after.split("\n"))).join("\n")),
      );
  }
}
