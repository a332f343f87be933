import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";

/** Has Git pass over a secret file in a checkout, through the clone's own exclude file. Says whether it had to. */
export function keepOutOfGit(path: string): boolean {
  const cwd = dirname(resolve(path));
  const git = (...args: string[]): { status: number | null; stdout: string } =>
    spawnSync("git", args, { cwd, encoding: "utf8" });
  // 0 is ignored already, and 128 outside a repository.
  if (git("check-ignore", "--quiet", "--", basename(path)).status !== 1) return false;
  const [file = "", folder = ""] = git(
    "rev-parse",
    "--git-path",
    "info/exclude",
    "--show-prefix",
  ).stdout.split("\n");
  mkdirSync(dirname(resolve(cwd, file)), { recursive: true });
  appendFileSync(resolve(cwd, file), `\n/${(folder + basename(path)).replace(/[\\*?[ ]/g, "\\$&")}\n`);
  return true;
}
