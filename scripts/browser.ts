import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome.exe"];
const ON_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";

/** A headless Chromium for tests and the benchmark. */
export function launchBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: browserBinary(), args: ["--disable-gpu", "--disable-quic"] });
}

/** The one that CHROMIUM_BIN names, else one that is installed, else one that this installs. */
export function browserBinary(): string {
  const named = process.env.CHROMIUM_BIN;
  if (named && !existsSync(named)) throw new Error(`CHROMIUM_BIN names ${named}, which is not there.`);
  const found = named || installed() || (fromDebian() && installed()) || (fromPlaywright() && installed());
  if (found) return found;
  throw new Error("Found no Chromium, and could not install one. Install it, or set CHROMIUM_BIN.");
}

function installed(): string | undefined {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)));
  return [...onPath, ON_MACOS, chromium.executablePath()].find(existsSync);
}

/** Only for root, as in CI. Ubuntu's package of that name is a snap, which a container cannot run. */
function fromDebian(): boolean {
  const isDebian = existsSync("/etc/debian_version") && !existsSync("/etc/lsb-release");
  if (!isDebian || process.getuid?.() !== 0) return false;
  return (
    run("apt-get", "update") &&
    run("apt-get", "install", "-y", "--no-install-recommends", "chromium", "fonts-liberation")
  );
}

function fromPlaywright(): boolean {
  const program = join(import.meta.dirname, "..", "node_modules", "playwright-core", "cli.js");
  return run(process.execPath, program, "install", "--no-shell", "chromium");
}

function run(command: string, ...args: string[]): boolean {
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  return spawnSync(command, args, { env, stdio: ["ignore", 2, 2], timeout: 600_000 }).status === 0;
}
