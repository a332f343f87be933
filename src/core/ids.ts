import { customAlphabet } from "nanoid/non-secure";
import { digestOf } from "./crypto.js";

const ID_LENGTH = 20;
const KEY_OF_ID = /^id:([0-9a-z]{20})$/;

/** Ids are unique, not secret, so they do without the cost of loading `node:crypto`. */
export const randomId: (length?: number) => string = customAlphabet(
  "0123456789abcdefghijklmnopqrstuvwxyz",
  ID_LENGTH,
);

/** A retry derives the same id, so the store's index by id is all that deduplication needs. */
export function idForKey(sender: string, thread: string, key: string): string {
  return KEY_OF_ID.exec(key)?.[1] ?? digestOf(JSON.stringify([sender, thread, key])).slice(0, ID_LENGTH);
}

/** The idempotency key that retries a send which was made without one. */
export function keyForId(id: string): string {
  return `id:${id}`;
}
