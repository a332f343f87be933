import type { Reader } from "./paths.js";
import { asText, MAX_FILLED_CHARACTERS, PLACEHOLDER } from "./template.js";

/** A placeholder in a shell command, with what the shell would make of its place. */
export interface Slot {
  path: string;
  start: number;
  end: number;
  quote: "'" | '"' | undefined;
  /** The words of the same simple command that come before it, the unfinished one last. */
  words: string[];
}

export interface ShellCommand {
  /** The command with each value written as a quoted word, for people to read. */
  shown: string;
  /** What `sh -c` runs. Values are variables in it, so the shell never parses them. */
  script: string;
  /** Assignments of those variables, which the script reads from its standard input. */
  stdin: string;
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** Finds the placeholders of a command. `${name}` is left to the shell unless `name` is a root. */
export function slotsOf(command: string, isRoot: (name: string) => boolean): Slot[] {
  const placeholder = new RegExp(PLACEHOLDER.source, "y");
  const slots: Slot[] = [];
  const outer: Pick<Slot, "quote" | "words">[] = [];
  let quote: Slot["quote"];
  let words = [""];
  for (let index = 0; index < command.length; index++) {
    const char = command[index] as string;
    placeholder.lastIndex = index;
    const path = placeholder.exec(command)?.[1];
    if (path !== undefined && (command[index - 1] !== "$" || isRoot(path.split(".")[0] as string))) {
      slots.push({ path, start: index, end: placeholder.lastIndex, quote, words: [...words] });
      // The value may be empty, so the word is no further along than it was.
      index = placeholder.lastIndex - 1;
    } else if (quote !== "'" && char === "\\") {
      words[words.length - 1] += command[++index] ?? "";
    } else if (quote !== "'" && command.startsWith("$(", index)) {
      outer.push({ quote, words });
      [quote, words] = [undefined, [""]];
      index++;
    } else if (char === quote) {
      quote = undefined;
    } else if (quote === undefined && (char === "'" || char === '"')) {
      quote = char;
    } else if (quote === undefined && char === ")") {
      ({ quote, words } = outer.pop() ?? { quote, words: [""] });
    } else if (quote === undefined && /[;&|(`\n]/.test(char)) {
      words = [""];
    } else if (quote === undefined && /\s/.test(char)) {
      if (words.at(-1) !== "") words.push("");
    } else {
      words[words.length - 1] += char;
    }
  }
  return slots;
}

function valueProblem(slot: Slot, text: string, isNumber: boolean): string | undefined {
  if (text.includes("\0")) return "holds a NUL character, which no command can take";
  const before = slot.words.slice(0, -1);
  const optionsEnded = before.includes("--") || (before[0] === "printf" && before.length > 1);
  if (slot.words.at(-1) === "" && !optionsEnded && !isNumber && /^--?[^\s-]/.test(text)) {
    return 'starts with "-" and would be read as a flag; put -- before it in the command if it is data';
  }
  const parsedAgain =
    before[0] === "eval" || /(?:^|[ /])(?:ba|da|z|k)?sh (?:-\w+ )*-\w*c$/.test(before.join(" "));
  const isWholeScript = slot.quote === undefined && slot.words.at(-1) === "";
  if (parsedAgain && !isWholeScript && !/^[\w./:=@%+,][\w./:=@%+,-]*$|^$/.test(text)) {
    return "would be parsed by a second shell; pass it as an argument: sh -c '… \"$1\"' sh {path}";
  }
  return undefined;
}

/** Binds a command's placeholders, or says which value would have become syntax or a flag. */
export function bindCommand(
  command: string,
  read: Reader,
  isRoot: (name: string) => boolean,
): ShellCommand & { problem?: string | undefined } {
  let [shown, script, stdin, from] = ["", "", "", 0];
  let problem: string | undefined;
  for (const [index, slot] of slotsOf(command, isRoot).entries()) {
    const value = read(slot.path);
    const text = asText(value);
    const cause = valueProblem(slot, text, typeof value === "number");
    if (cause) problem ??= `the value of {${slot.path}} ${cause}`;
    const name = `gatepost_value_${index}`;
    const literal = command.slice(from, slot.start);
    const quote = slot.quote ?? "";
    shown += literal + shellQuote(text);
    script += `${literal}${quote}"\${${name}}"${quote}`;
    stdin += `${name}=${shellQuote(text)}\n`;
    from = slot.end;
    if (stdin.length <= MAX_FILLED_CHARACTERS) continue;
    problem ??= `its values are longer than the limit of ${MAX_FILLED_CHARACTERS} characters`;
    break;
  }
  const rest = command.slice(from);
  return { shown: shown + rest, script: `${stdin && 'eval "$(cat)"; '}${script}${rest}`, stdin, problem };
}
