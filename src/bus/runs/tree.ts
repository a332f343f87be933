import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { closeSync, existsSync, lstatSync, openSync, readlinkSync, readSync } from "node:fs";
import { join } from "node:path";
import { GatepostError } from "../../core/errors.js";
import type { Tree } from "../../graph/run/events.js";

/** Larger files are told apart by size and time, so that a stray disk image does not slow every step. */
const HASHED_BYTES = 32 * 1024 * 1024;
const MAX_DIRTY_FILES = 5000;
const NO_COMMIT = "(initial)";

function git(repo: string, ...args: string[]): string[] {
  // A file monitor is a program that the repository's own configuration names.
  const options = ["--no-optional-locks", "-c", "core.fsmonitor=false"];
  const { status, stdout, stderr, error } = spawnSync("git", [...options, ...args], {
    cwd: repo,
    encoding: "utf8",
    maxBuffer: 256 * 1024 * 1024,
  });
  if (status === 0) return stdout.split("\0").filter(Boolean);
  const cause = error?.message ?? stderr.trim();
  throw new GatepostError("failure", "TREE_UNREADABLE", `git cannot read the working tree at ${repo}: ${cause}`, {
    next: "A step's paths rule needs git status to work there. Repair that and run the command again.",
  });
}

function digestOf(path: string): string {
  const hash = createHash("sha256");
  try {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `link ${readlinkSync(path)}`;
    if (!stats.isFile()) return "folder";
    if (stats.size > HASHED_BYTES) return `${stats.size} ${stats.mtimeMs}`;
    const file = openSync(path, "r");
    const buffer = Buffer.allocUnsafe(64 * 1024);
    for (let read = readSync(file, buffer); read > 0; read = readSync(file, buffer)) hash.update(buffer.subarray(0, read));
    closeSync(file);
    return hash.update(String(stats.mode & 0o100)).digest("base64url").slice(0, 22);
  } catch {
    return "absent";
  }
}

/** The state of the working tree, or undefined where there is no git repository to have one. */
export function readTree(repo: string, site: string): Tree | undefined {
  if (!existsSync(join(repo, ".git"))) return undefined;
  const lines = git(repo, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall");
  const head = lines.find((line) => line.startsWith("# branch.oid "))?.split(" ")[2] ?? NO_COMMIT;
  const paths = lines.flatMap((line) => /^(?:\? |1 (?:\S+ ){7}|u (?:\S+ ){9})(.+)$/s.exec(line)?.[1] ?? []);
  if (paths.length > MAX_DIRTY_FILES) {
    const message = `${repo} has ${paths.length} changed or untracked files; a paths rule watches at most ${MAX_DIRTY_FILES}`;
    throw new GatepostError("failure", "TREE_UNREADABLE", message, {
      next: "Commit them, or add generated folders to .gitignore, and run the command again.",
    });
  }
  return { site, head, dirty: paths.map((path) => [path, digestOf(join(repo, path))]) };
}

/** The files whose content now differs from `before`, each with a digest of what it holds now. */
export function changesSince(repo: string, before: Tree): Map<string, string> {
  const now = readTree(repo, before.site) ?? before;
  const [was, is] = [new Map(before.dirty), new Map(now.dirty)];
  const suspects = new Set([...was.keys(), ...is.keys()]);
  // A commit or a checkout changes files and leaves the status clean.
  if (now.head !== before.head) {
    const args = before.head === NO_COMMIT ? ["ls-files", "-z"] : ["diff", "--name-only", "--no-renames", "-z", before.head];
    for (const path of git(repo, ...args, "--")) suspects.add(path);
  }
  const digests = [...suspects].sort().map((path) => [path, is.get(path) ?? digestOf(join(repo, path))] as const);
  return new Map(digests.filter(([path, digest]) => was.get(path) !== digest));
}

export function isUntracked(repo: string, path: string): boolean {
  return git(repo, "--literal-pathspecs", "ls-files", "-z", "--", path).length === 0;
}
