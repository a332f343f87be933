export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Waits after a lost race, for a random time so that the losers do not meet again. */
export async function backOff(attempt: number): Promise<void> {
  if (attempt > 0) await sleep(Math.random() * Math.min(2 ** attempt, 50));
}
