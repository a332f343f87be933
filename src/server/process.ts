import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { GatepostError } from "../core/errors.js";
import { MAX_ENVELOPE_BYTES } from "../core/limits.js";

export interface RunningServer {
  url: string;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

/** Older servers cannot sync every write. */
export function isSupportedServer(binary: string): boolean {
  const { stdout } = spawnSync(binary, ["--version"], { encoding: "utf8" });
  const [, major, minor] = (/v(\d+)\.(\d+)/.exec(stdout ?? "") ?? []).map(Number);
  return major !== undefined && minor !== undefined && (major > 2 || (major === 2 && minor >= 10));
}

/** The server that `NATS_SERVER_BIN` names or that is on PATH, if it is new enough. */
export function installedServer(): string | undefined {
  return [process.env.NATS_SERVER_BIN || "nats-server"].find(isSupportedServer);
}

/** Runs a server on loopback as a child of this process, for demonstrations and tests. */
export async function runServer(
  binary: string,
  folder: string,
  { port = -1, maxPayload = MAX_ENVELOPE_BYTES + 1024 }: { port?: number; maxPayload?: number } = {},
): Promise<RunningServer> {
  mkdirSync(folder, { recursive: true });
  const jetstream = { store_dir: folder, sync_interval: "always" };
  const configuration = join(folder, "nats.conf");
  writeFileSync(
    configuration,
    JSON.stringify({ host: "127.0.0.1", port, max_payload: maxPayload, jetstream }, null, 2),
  );
  const child = spawn(binary, ["-c", configuration], { stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  let log = "";
  const address = await new Promise<string>((resolve, reject) => {
    child.stderr.on("data", (chunk: Buffer) => {
      log = (log + chunk).slice(-64 * 1024);
      const listening = /client connections on (\S+)/.exec(log)?.[1];
      if (listening && log.includes("Server is ready")) resolve(listening);
    });
    exited.then(
      () => reject(new GatepostError("failure", "SERVER_FAILED", `${binary} did not start: ${log}`)),
      reject,
    );
  });
  return {
    url: `nats://${address}`,
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      await exited;
    },
  };
}
