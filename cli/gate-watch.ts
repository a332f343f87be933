import type { Bus } from "../src/bus/bus.js";
import type { GateDetail } from "../src/bus/topics/gates.js";
import { watchGates } from "../src/bus/topics/watch.js";
import { usageError } from "../src/core/errors.js";
import { toJson } from "../src/core/json.js";
import { print, warn, writeErr } from "./output.js";
import { renderGateLine } from "./render/gate.js";

/** A notifier that hangs must not hold back the gates after it. */
const NOTIFIER_TIMEOUT_MS = 30_000;

interface Flags {
  exec?: string;
  new?: boolean;
  json?: boolean;
  timeout?: number;
}

export async function announceGates(bus: Bus, flags: Flags): Promise<void> {
  const { exec } = flags;
  if (exec?.trim() === "")
    throw usageError("BAD_FLAG", "--exec names no command.", "Give a shell command, or leave --exec out.");
  const announce = async (gate: GateDetail): Promise<void> => {
    if (exec === undefined) return print(flags.json ? toJson(gate) : renderGateLine(gate));
    writeErr(`${renderGateLine(gate)}\n`);
    const failure = await notify(exec, `${toJson(gate)}\n`);
    if (failure) warn(`The notifier for "${gate.topic}" ${failure}. The gate is still open.`);
  };
  await watchGates(bus, announce, { onlyNew: flags.new, timeoutMs: flags.timeout });
}

/** An agent's words reach the command on standard input only, never through the shell. */
function notify(command: string, input: string): Promise<string | undefined> {
  const child = process.getBuiltinModule("node:child_process").spawn(command, {
    shell: true,
    stdio: ["pipe", "inherit", "inherit"],
    timeout: NOTIFIER_TIMEOUT_MS,
    killSignal: "SIGKILL",
  });
  // A notifier need not read its input.
  child.stdin.on("error", () => undefined).end(input);
  return new Promise((resolve) => {
    child.on("error", (error) => resolve(`did not start: ${error.message}`));
    child.on("exit", (code, signal) => {
      if (child.killed) resolve(`was stopped after ${NOTIFIER_TIMEOUT_MS / 1000} seconds`);
      else resolve(code === 0 ? undefined : `ended with ${signal ?? `exit code ${code}`}`);
    });
  });
}
