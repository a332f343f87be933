import { Command, CommanderError } from "commander";
import { safeLine } from "../src/core/text.js";
import { normaliseArgs } from "./argv.js";
import { CATALOGUE } from "./catalogue.js";
import { EXIT_CODES, explain } from "./exit.js";
import { addCommonFlags } from "./flags.js";
import { print, writeErr } from "./output.js";

/** What a file in `commands/` exports: it declares the command's flags, subcommands and actions. */
export type Define = (command: Command) => void;

export function buildCommand(name: string, define: Define, show: (text: string) => void = writeErr): Command {
  const command = new Command(`amq ${name}`)
    .description(CATALOGUE[name]?.summary ?? "")
    .exitOverride()
    .configureOutput({
      writeOut: show,
      outputError: (text) => writeErr(`${text.trimEnd().split("\n").map(safeLine).join(" ")}\n`),
    });
  define(command);
  addCommonFlags(command);
  return command;
}

/** Runs one command to its exit code. */
export async function run(name: string, define: Define, args: readonly string[]): Promise<number> {
  let help = "";
  const command = buildCommand(name, define, (text) => {
    help += text;
  });
  let path = name;
  try {
    const normalised = normaliseArgs(command, args);
    if (command.commands.some((subcommand) => subcommand.name() === normalised[0]))
      path += ` ${normalised[0]}`;
    const bareGroup = command.commands.length > 0 && normalised.length === 0 && !hasDefault(command);
    await command.parseAsync(bareGroup ? ["--help"] : normalised, { from: "user" });
    return Number(process.exitCode ?? 0);
  } catch (error) {
    if (!(error instanceof CommanderError)) return explain(error);
    if (error.exitCode === 0) return print(help.trimEnd()).then(() => 0, explain);
    writeErr(`next: \`amq ${path} --help\` shows how to call it.\n`);
    return EXIT_CODES.usage;
  }
}

/** A group with arguments or flags of its own does something when called bare. */
function hasDefault(command: Command): boolean {
  return command.registeredArguments.length + command.options.length > 0;
}
