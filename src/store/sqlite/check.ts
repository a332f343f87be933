import { spoil } from "../../core/spoiled.js";
import type { Damage } from "../port.js";
import type { Database } from "./database.js";

const PRIME = 2n ** 31n - 19n;
const PIECE_BYTES = 16 * 1024;

/**
 * The bytes as one number, modulo a prime. Against accidents only: SQLite checks the structure of its
 * file and not the values in it. V8 does this natively, where a loop or `node:zlib` would slow every command.
 */
export function checksumOf(bytes: Uint8Array): number {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  let sum = 1n;
  for (let at = 0; at < buffer.length; at += PIECE_BYTES) {
    sum = BigInt(`0x${sum.toString(16)}${buffer.toString("hex", at, at + PIECE_BYTES)}`) % PRIME;
  }
  return Number(sum);
}

export function checked(envelope: Uint8Array, checksum: number): Uint8Array {
  return checksumOf(envelope) === checksum ? envelope : spoil(envelope);
}

export function findDamage(database: Database): Damage[] {
  return database
    .all<Damage>("SELECT integrity_check AS reason FROM pragma_integrity_check")
    .filter(({ reason }) => reason !== "ok");
}
