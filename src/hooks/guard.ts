import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Bus } from "../bus/bus.js";
import { checkoutOf } from "../bus/project/checkout.js";
import { specsOf } from "../bus/status.js";
import { isOpen } from "../bus/topics/catalogue.js";
import type { SpecStatus } from "../gate/summary.js";
import { commandFor } from "../gate/turn.js";
import { nextStep } from "../harness/advice.js";
import { topicsHere, whileUnchanged } from "../harness/duties.js";
import { isPlainName, mention } from "../harness/notices.js";

/** Inside the root, so Git ignores it and a sandbox that may write the project may write it too. */
export const SCRATCH_FOLDER = "scratch";
const MAX_LINKS = 40;

/** The topic that keeps an agent from editing, among those in which it takes part. */
export function holdingTopic(specs: readonly SpecStatus[], me: string): SpecStatus | undefined {
  if (specs.some(({ phase, assignee }) => phase === "execute" && assignee === me)) return undefined;
  const unapproved = specs.filter(({ reached }) => reached !== "execute");
  return (
    unapproved.findLast(isOpen) ??
    unapproved.findLast(({ ended, main }) => main === me && ended?.how === "aborted" && !ended.signed)
  );
}

/** Where a write to a path would land, whether or not the file, or the target of a link, exists. */
function landingOf(path: string, links = 0): string {
  if (existsSync(path)) return realpathSync.native(path);
  if (dirname(path) === path) return path;
  const folder = landingOf(dirname(path), links);
  const landing = join(folder, basename(path));
  return links < MAX_LINKS && isLink(landing)
    ? landingOf(resolve(folder, readlinkSync(landing)), links + 1)
    : landing;
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

function isWithin(folder: string, path: string): boolean {
  const inner = relative(folder, path);
  return inner.split(sep)[0] !== ".." && !isAbsolute(inner);
}

/** Whether a path is in the repository, in any of its worktrees, and not a scratch file. */
export function isGuarded({ root, cwd }: Pick<Bus, "root" | "cwd">, path: string): boolean {
  const [landing, realRoot, here] = [landingOf(path), landingOf(root), landingOf(cwd)];
  if (isWithin(join(realRoot, SCRATCH_FOLDER), landing)) return false;
  const beside = dirname(realRoot);
  const isBesideProject = isWithin(beside, here) && beside !== process.getBuiltinModule("node:os").homedir();
  const { top, home } = checkoutOf(here) ?? { top: isBesideProject ? beside : here, home: here };
  if ([top, home, realRoot].some((folder) => isWithin(folder, landing))) return true;
  return checkoutOf(dirname(landing))?.home === home;
}

function reasonFor(spec: SpecStatus, me: string, root: string): string {
  const abort = isPlainName(spec.topic) ? commandFor(spec, "spec abort") : "amq spec abort TOPIC";
  const cause = spec.ended
    ? `you aborted ${mention(spec.topic)} before its plan was approved, and only the user's word lifts the guard. Ask them to run this in their own terminal: ${abort}`
    : `you take part in ${mention(spec.topic)}, which is in ${spec.phase}, and the user has not approved its plan. ${nextStep(spec, me)}`;
  return [
    `Gatepost denied this edit: ${cause}`,
    `Do not make it by the shell either. Notes can go in ${join(root, SCRATCH_FOLDER)} or outside the repository.`,
    "For unrelated work, the user can run: amq guard pause",
  ].join("\n");
}

/** Why an agent may not edit the repository now, if it may not. */
export async function objectionToEdits(bus: Bus, me: string): Promise<string | undefined> {
  if ((await bus.control()).guardPausedUntil > Date.now()) return undefined;
  const spec = await whileUnchanged(bus, `guard/${me}`, async () =>
    holdingTopic(specsOf(await topicsHere(bus), me), me),
  );
  return spec && reasonFor(spec, me, bus.root);
}
