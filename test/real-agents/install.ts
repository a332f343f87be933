import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** docs/agents.md names these versions. */
const PINNED = {
  "@anthropic-ai/claude-code": "2.1.358",
  "@openai/codex": "0.177.4",
  "@google/gemini-cli": "0.72.0",
};

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "gatepost");
const FOLDER = join(CACHE, `agents-${Object.values(PINNED).join("-")}`);

export const AGENTS_BIN = join(FOLDER, "node_modules", ".bin");

/** Installs the three programs once, apart from any that the machine has. */
export default function setup() {
  const mark = join(FOLDER, "installed");
  if (existsSync(mark)) return;
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, "package.json"), JSON.stringify({ private: true, dependencies: PINNED }));
  execFileSync("npm", ["install", "--no-audit", "--no-fund", "--prefix", FOLDER], {
    cwd: FOLDER,
    stdio: "inherit",
  });
  writeFileSync(mark, "");
}
