import { Argument, type Command, Option } from "commander";
import { candidatesAfter } from "../completion/candidates.js";
import { SCRIPTS, type Shell } from "../completion/scripts.js";
import { print } from "../output.js";

export function define(command: Command): void {
  command
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    // How a script asks what may follow the words typed so far, which it joins with line breaks.
    .addOption(new Option("--after <words>").hideHelp())
    .action(async (shell: Shell, { after }: { after?: string }) =>
      print(
        after === undefined
          ? SCRIPTS[shell]
          : (await candidatesAfter(after.split("\n").filter(Boolean))).join("\n"),
      ),
    );
}
