/** Loading `node:crypto` takes a quarter of a command's start-up budget, and plain mail never needs it. */
export function nodeCrypto(): typeof import("node:crypto") {
  return process.getBuiltinModule("node:crypto");
}

/** SHA-256, in lower-case hex. */
export function digestOf(data: Uint8Array | string): string {
  return nodeCrypto().createHash("sha256").update(data).digest("hex");
}
