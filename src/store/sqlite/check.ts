import { spoil } from "../../core/spoiled.js";
import type { Damage, StoredEntry } from "../port.js";
import type { Database } from "./database.js";

/**
 * FNV-1a, against accidents only: SQLite checks the structure of its file and not the values in it.
 * Loading `node:zlib` for its CRC would cost every command more than this does.
 */
export function checksumOf(bytes: Uint8Array): number {
  let sum = 0x811c9dc5 | 0;
  for (let at = 0; at < bytes.length; at++) sum = Math.imul(sum ^ (bytes[at] as number), 0x01000193);
  return sum;
}

/** Turns a row into an entry, in place. */
export function checked<Row extends StoredEntry>(row: Row & { checksum?: number }): Row {
  if (checksumOf(row.envelope) !== row.checksum) row.envelope = spoil(row.envelope);
  delete row.checksum;
  return row;
}

export function findDamage(database: Database): Damage[] {
  return database
    .all<Damage>("SELECT integrity_check AS reason FROM pragma_integrity_check")
    .filter(({ reason }) => reason !== "ok");
}
