import type { Damage } from "../port.js";
import type { Database } from "./database.js";

const ROWS_AT_ONCE = 16;

/**
 * FNV-1a, against accidents only: SQLite checks the structure of its file and not the values in it.
 * Loading `node:zlib` for its CRC would cost every send more than this does.
 */
export function checksumOf(bytes: Uint8Array): number {
  let sum = 0x811c9dc5 | 0;
  for (let at = 0; at < bytes.length; at++) sum = Math.imul(sum ^ (bytes[at] as number), 0x01000193);
  return sum;
}

export function findDamage(database: Database): Damage[] {
  const damage: Damage[] = database
    .all<{ reason: string }>("SELECT integrity_check AS reason FROM pragma_integrity_check")
    .filter(({ reason }) => reason !== "ok");
  for (let after = 0; ; ) {
    const rows = database.all<{ position: number; checksum: number; envelope: Uint8Array }>(
      "SELECT position, checksum, CAST(envelope AS BLOB) AS envelope FROM entries WHERE position > ? ORDER BY position LIMIT ?",
      after,
      ROWS_AT_ONCE,
    );
    if (rows.length === 0) return damage;
    for (const { position, checksum, envelope } of rows) {
      if (checksumOf(envelope) !== checksum)
        damage.push({ position, reason: "its bytes are not those that were stored" });
      after = position;
    }
  }
}
