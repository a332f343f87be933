import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { notFound, usageError } from "../../core/errors.js";
import { NAME } from "../../graph/graph.js";
import type { Origin } from "../../graph/run/events.js";

/** The folders in which graphs and profiles are looked for. */
export interface Folders {
  repo: string;
  home: string;
  shipped: string;
}

export interface Found {
  name: string;
  origin: Origin;
  path: string;
}

export interface Listed extends Found {
  /** Files of the same name that this one hides. */
  shadows: Omit<Found, "name">[];
}

type Shelf = "graphs" | "profiles";

const MAX_READ_BYTES = 4 * 1024 * 1024;
/** A file name with no way out of its folder. */
const PLAIN_NAME = /^\w[\w.-]*$/;

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** The git repository around `cwd`; failing that, the project folder if `cwd` is in it; else `cwd`. */
export function repositoryOf(cwd: string, project: string): string {
  for (let folder = cwd; ; folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
    if (folder === dirname(folder)) return isInside(project, cwd) ? project : cwd;
  }
}

function shelves({ repo, home, shipped }: Folders, shelf: Shelf): [Origin, string][] {
  const inHome = [join(home, ".gatepost", shelf), join(home, "maestro", shelf)];
  const inRepo = [join(repo, ".gatepost", shelf), join(repo, ".maestro", shelf)];
  return [
    ...inRepo.filter((folder) => !inHome.includes(folder)).map((folder): [Origin, string] => ["repo", folder]),
    ...inHome.map((folder): [Origin, string] => ["home", folder]),
    ["shipped", join(shipped, shelf)],
  ];
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

export function findFile(folders: Folders, shelf: Shelf, name: string): Found | undefined {
  if (!PLAIN_NAME.test(name)) return undefined;
  return shelves(folders, shelf)
    .map(([origin, folder]) => ({ name, origin, path: join(folder, `${name}.md`) }))
    .find(({ path }) => isFile(path));
}

export function listFiles(folders: Folders, shelf: Shelf): Listed[] {
  const byName = new Map<string, Listed>();
  for (const [origin, folder] of shelves(folders, shelf)) {
    if (!existsSync(folder) || !statSync(folder).isDirectory()) continue;
    for (const file of readdirSync(folder)) {
      const [name, path] = [file.replace(/\.md$/, ""), join(folder, file)];
      if (name === file || !NAME.test(name) || !isFile(path)) continue;
      const nearer = byName.get(name);
      if (nearer) nearer.shadows.push({ origin, path });
      else byName.set(name, { name, origin, path, shadows: [] });
    }
  }
  return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A file counts as the repository's if either its name or its content is there. */
export function originOfFile({ repo }: Folders, path: string): Origin {
  return isInside(repo, resolve(path)) || isInside(realpathSync(repo), realpathSync(path)) ? "repo" : "file";
}

export function readTextFile(path: string): string {
  if (!existsSync(path) || statSync(path).isDirectory()) {
    throw notFound("NOT_FOUND", `there is no file ${path}`, "Check the path.");
  }
  if (statSync(path).size > MAX_READ_BYTES) {
    throw usageError("FILE_TOO_LARGE", `${path} is far larger than a graph, profile or result may be`, "Check the path.");
  }
  return readFileSync(path, "utf8");
}
