import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

const given = new Set<number>();

/**
 * A free port that stays free until it is used, or while its server is down. It is below the range
 * from which the system hands out ports, where the next proxy or client could take it.
 */
export async function quietPort(): Promise<number> {
  const port = randomInt(12_000, 32_000);
  if (given.has(port)) return quietPort();
  given.add(port);
  const listener = createServer().listen(port, "127.0.0.1");
  try {
    await once(listener, "listening");
  } catch (error) {
    if (error.code === "EADDRINUSE") return quietPort();
    throw error;
  }
  await new Promise((resolve) => listener.close(resolve));
  return port;
}
