// Plain JavaScript, because it runs before anything is installed.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/.bin/tsx"))
  execSync("npm ci --ignore-scripts --include=dev", { stdio: "inherit" });
