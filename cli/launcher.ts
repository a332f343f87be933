import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { CATALOGUE } from "./catalogue.js";
import { compileBundle } from "./compile.js";

/** What each command's bundle exports. It resolves to the exit code. */
export type Main = (args: string[]) => Promise<number>;

const FLAG_WITH_VALUE = /^--?(root|me|session)$/;
const loaded = new Map<string, unknown>();

/** Bundles name each other as `bundle:<name>`; all else is Node's to find. */
function load(specifier: string): unknown {
  if (!specifier.startsWith("bundle:")) return require(specifier);
  if (!loaded.has(specifier)) {
    const path = join(__dirname, "cli", `${specifier.slice("bundle:".length)}.js`);
    const bundle = { exports: {} };
    compileBundle(path).runInThisContext()(bundle, bundle.exports, load, dirname(path), findInstalled);
    loaded.set(specifier, bundle.exports);
  }
  return loaded.get(specifier);
}

/** Where a path inside a dependency is. `require.resolve` would spend a millisecond on its manifest. */
function findInstalled(path: string): string | undefined {
  return module.paths.map((folder) => join(folder, path)).find(existsSync);
}

/** Flags may stand before the command, and `help X` is `X --help`. */
function route(args: string[]): [bundle: string, args: string[]] {
  const at = args.findIndex(
    (arg, index) => !arg.startsWith("-") && !FLAG_WITH_VALUE.test(args[index - 1] ?? ""),
  );
  const [name = "", ...rest] = at < 0 ? [] : args.slice(at);
  if (name === "help" && rest.length > 0) return route([...rest, "--help"]);
  return Object.hasOwn(CATALOGUE, name)
    ? [name, [...args.slice(0, at), ...rest]]
    : ["help", at < 0 ? args : [name]];
}

const [name, args] = route(process.argv.slice(2));
(load(`bundle:${name}`) as { main: Main }).main(args).then((code) => process.exit(code));
