import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { GatepostError } from "../core/errors.js";
import { BASE_SESSION, checkHandle, HANDLE } from "../core/names.js";
import { isRoot } from "./settings.js";

export const ROOT_FOLDER = ".agent-mail";

/** What a team commits: its protocols, graphs and settings. */
export const PROJECT_FOLDER = ".gatepost";

export interface RootOptions {
  root?: string | undefined;
  session?: string | undefined;
  /** Where the search for a root starts. */
  cwd?: string | undefined;
  env?: NodeJS.ProcessEnv | undefined;
}

export interface Location {
  /** The base root, which holds the store or names the server. */
  root: string;
  session: string;
}

/** A folder and each one above it, as far as the top of its Git checkout. */
function foldersUp(start: string): string[] {
  const parent = dirname(start);
  return parent === start || existsSync(join(start, ".git")) ? [start] : [start, ...foldersUp(parent)];
}

/** Where the root is, or where `init` would make it. */
export function rootPath({ root, cwd = process.cwd(), env = process.env }: RootOptions): string {
  const named = root ?? (env.AM_ROOT || undefined);
  if (named !== undefined) return resolve(cwd, named);
  const folders = foldersUp(resolve(cwd));
  const top = folders.at(-1) ?? cwd;
  const found = folders.map((folder) => join(folder, ROOT_FOLDER)).find(isRoot);
  return found ?? join(existsSync(join(top, ".git")) ? top : resolve(cwd), ROOT_FOLDER);
}

export function locate(options: RootOptions): Location {
  const path = rootPath(options);
  const session = options.session ? checkHandle(options.session, "session name") : undefined;
  if (isRoot(path)) return { root: path, session: session ?? BASE_SESSION };
  if (HANDLE.test(basename(path)) && isRoot(dirname(path))) {
    return { root: dirname(path), session: session ?? basename(path) };
  }
  throw new GatepostError("context", "NO_ROOT", `There is no Gatepost root at ${path}.`, {
    next: "Run `amq init --agents NAME,NAME` in the project, or name a root with --root or AM_ROOT.",
  });
}

/** Where a project's committed files may be: beside the root, then in the checkout being worked in. */
export function projectFolders(root: string, cwd: string): string[] {
  const checkout = foldersUp(resolve(cwd)).filter((folder) => existsSync(join(folder, ".git")));
  return [...new Set([dirname(root), ...checkout])].map((folder) => join(folder, PROJECT_FOLDER));
}
