import { spawn } from "node:child_process";
import { once } from "node:events";
import { provideServer } from "./nats-server.js";

const args = process.argv.slice(2);
const server = args.includes("--nats") ? await provideServer() : undefined;
const demo = spawn(
  process.execPath,
  ["dist/amq.cjs", "demo", ...args, ...(server ? ["--server", server.url] : [])],
  {
    stdio: "inherit",
  },
);
const [code] = await once(demo, "exit");
await server?.stop();
process.exitCode = code ?? 1;
