/** Whether a version such as `2.10.27` is at least `2.<minor>`. */
function isAtLeast(version: string, minor: number): boolean {
  const [major = 0, found = 0] = version.split(".").map(Number);
  return major > 2 || (major === 2 && found >= minor);
}

export const isSupported = (version: string): boolean => isAtLeast(version, 9);

/** Whether it knows `sync_interval`. */
export const canSync = (version: string): boolean => isAtLeast(version, 10);

/** Whether replicas have been seen to keep compare-and-append under racing writers. */
export const isProvenReplicated = (version: string): boolean => isAtLeast(version, 15);

/** Why replicas must not be used on this version, if they must not. */
export function replicaFault(version: string): string | undefined {
  if (isAtLeast(version, 11)) return undefined;
  return isAtLeast(version, 10)
    ? "with racing writers it can acknowledge a message that it never stores"
    : "with racing writers it lets several take one place in a thread";
}
