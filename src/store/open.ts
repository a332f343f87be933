import { join } from "node:path";
import type { Store } from "./port.js";
import type { ServerSettings } from "./server.js";

export const DATABASE_FILE = "gatepost.db";

/** Opens a root's store, loading only the adapter that it uses. */
export async function openStore(
  root: string,
  server: ServerSettings | undefined,
  options: { create?: boolean } = {},
): Promise<Store> {
  if (server) return (await import("./nats/store.js")).NatsStore.open(server, options);
  const { SqliteStore } = await import("./sqlite/store.js");
  return new SqliteStore(join(root, DATABASE_FILE), options);
}
