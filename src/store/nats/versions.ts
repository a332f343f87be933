/** Whether a version such as `2.10.27` is at least `2.<minor>.<patch>`. */
function isAtLeast(version: string, minor: number, patch = 0): boolean {
  const [major = 0, ownMinor = 0, ownPatch = 0] = version.split(".").map((part) => Number.parseInt(part, 10));
  return (major - 2 || ownMinor - minor || ownPatch - patch) >= 0;
}

/** What to ask for wherever a newer server is needed. */
export const GOOD_VERSIONS = "2.10.25 or later";

/** Why this version must not be used at all, if it must not. */
export function versionFault(version: string): string | undefined {
  if (!isAtLeast(version, 9)) return "is too old";
  if (!isAtLeast(version, 10) || isAtLeast(version, 10, 25)) return undefined;
  return "is one of the early 2.10 releases, which after a crash can hide mail or bring back archived threads";
}

/** Whether it knows `sync_interval`. */
export const canSync = (version: string): boolean => isAtLeast(version, 10);

/** A server that Gatepost starts itself has to sync too. */
export function ownServerFault(version: string): string | undefined {
  return canSync(version)
    ? versionFault(version)
    : "cannot sync each write to disk, so a power cut could lose acknowledged messages";
}

/** Older servers lose track of a subject's messages once its last and then its first have been deleted. */
export const deletesInAnyOrder = (version: string): boolean => isAtLeast(version, 10, 25);

/** Whether replicas have been seen to keep compare-and-append under racing writers. */
export const isProvenReplicated = (version: string): boolean => isAtLeast(version, 15);

/** Why replicas must not be used on this version, if they must not. */
export function replicaFault(version: string): string | undefined {
  if (isAtLeast(version, 11)) return undefined;
  return isAtLeast(version, 10)
    ? "with racing writers it can acknowledge a message that it never stores"
    : "with racing writers it lets several take one place in a thread";
}
