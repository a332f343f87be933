import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { Running } from "../support/process.js";

const SIGNING = pathToFileURL(resolve(import.meta.dirname, "../../src/keys/signing.ts"));

// In a process of its own, since a deadlock would stop this one's time-out too.
test("making keys never hangs, wherever a garbage collection falls", async () => {
  const script = `
    const { generatePrivateKey, signerFor } = await import("${SIGNING}");
    const keys = new Set();
    for (let round = 0; round < 3000; round++) {
      const key = generatePrivateKey();
      for (let use = 0; use < 20 + (round % 7); use++) keys.add(signerFor(key).publicKey);
    }
    console.log(keys.size);`;
  const flags = ["--max-semi-space-size=1", "--import=tsx", "--input-type=module"];
  expect((await new Running(process.execPath, [...flags, "-e", script]).done).json).toBe(3000);
});
