import { existsSync } from "node:fs";
import { join } from "node:path";
import { GatepostError, messageOf } from "../core/errors.js";
import { readTextFile, writeFileAtomic } from "../core/files.js";
import { isRecord } from "../core/json.js";
import { newerFormat } from "../store/errors.js";
import type { ServerSettings } from "../store/server.js";

const SETTINGS_FILE = "gatepost.json";
const SETTINGS_VERSION = 1;

/** What a root records about itself. All else is in the log. */
export interface RootSettings {
  /** The project's random, unchanging id. */
  id: string;
  server?: ServerSettings | undefined;
}

export function isRoot(folder: string): boolean {
  return existsSync(join(folder, SETTINGS_FILE));
}

export function readSettings(root: string): RootSettings {
  const path = join(root, SETTINGS_FILE);
  const text = readTextFile(path);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw damagedSettings(path, messageOf(error).replace(/,? \.*".*$/s, ""));
  }
  if (!isRecord(json)) throw damagedSettings(path, "it is not an object");
  if (Number(json.version) > SETTINGS_VERSION)
    throw newerFormat(path, Number(json.version), SETTINGS_VERSION);
  const { id, server } = json;
  if (typeof id !== "string") throw damagedSettings(path, "it has no id");
  if (server === undefined) return { id };
  if (isRecord(server) && typeof server.url === "string" && typeof server.namespace === "string") {
    return { id, server: { ...server, url: server.url, namespace: server.namespace } };
  }
  throw damagedSettings(path, "its server needs a url and a namespace");
}

export function writeSettings(
  root: string,
  settings: RootSettings,
  options: { exclusive?: boolean } = {},
): void {
  const text = `${JSON.stringify({ version: SETTINGS_VERSION, ...settings }, null, 2)}\n`;
  writeFileAtomic(join(root, SETTINGS_FILE), text, { mode: 0o600, ...options });
}

function damagedSettings(path: string, reason: string): GatepostError {
  return new GatepostError("failure", "BAD_SETTINGS", `${path} is damaged: ${reason}.`, {
    next: "Correct it, or restore it from a backup.",
  });
}
