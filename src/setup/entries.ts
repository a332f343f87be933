// What Gatepost adds to each harness's project files. By default nothing here names a machine or
// a person, so the files can be committed. Codex trusts a hook by its hash: change these with care.
import { isRecord } from "../core/json.js";
import { shellWord } from "../core/text.js";
import type { Harness } from "../harness/names.js";
import { EDIT_TOOLS, type HookEvent, NATIVE_NAMES } from "../hooks/events.js";
import { valueAt, withDefault, withItem, without } from "./json-text.js";
import { tableAt, withoutTable, withTable } from "./toml-text.js";

/** One addition to a file's text, and its reverse. Both throw a `SyntaxError` on a malformed file. */
export interface Entry {
  add(text: string): string;
  remove(text: string): string;
}

export const SERVER_NAME = "gatepost";

/** The variables that choose the root, the session and the handle. */
export const CONTEXT_VARIABLES = [
  "AM_ROOT",
  "AM_BASE_ROOT",
  "AM_ROOT_ID",
  "AM_BASE_ROOT_ID",
  "AM_SESSION",
  "AM_ME",
  "AMQ_GLOBAL_ROOT",
];

const HOOK_SECONDS = 10;
/** The most that Codex allows a hook while it closes. */
const CLOSING_SECONDS = 3;
const WEEK_SECONDS = 7 * 24 * 3600;

function listAt(text: string, path: (string | number)[]): unknown[] {
  const value = valueAt(text, path);
  return Array.isArray(value) ? value : [];
}

/** With `isStale`, a value that is there but no longer right is written again. */
function setting(path: string[], value: unknown, isStale?: (found: unknown) => boolean): Entry {
  return {
    add: (text) => withDefault(isStale?.(valueAt(text, path)) ? without(text, path) : text, path, value),
    remove: (text) => without(text, path),
  };
}

function listItem(path: string[], item: string): Entry {
  return {
    add: (text) => (listAt(text, path).includes(item) ? text : withItem(text, path, item)),
    remove(text) {
      const index = listAt(text, path).indexOf(item);
      return index < 0 ? text : without(text, [...path, index]);
    },
  };
}

/** A clone without Gatepost is left in peace, and `exec` makes the harness our direct parent. */
export function hookCommand(harness: Harness, event: HookEvent, flags: readonly string[] = []): string {
  const words = ["gatepost", "hook", harness, event, ...flags].map(shellWord);
  return `command -v gatepost >/dev/null || exit 0; exec ${words.join(" ")}`;
}

interface Hook {
  event: HookEvent;
  fields: object;
  /** The harness's event, where it is not the usual one. */
  on?: string;
}

function hookEntry(harness: Harness, flags: readonly string[], { event, fields, on }: Hook): Entry {
  const path = ["hooks", on ?? NATIVE_NAMES[harness][event]];
  const command = hookCommand(harness, event, flags);
  const matcher = event === "pre-tool-use" ? { matcher: EDIT_TOOLS[harness].join("|") } : {};
  const commandOf = (handler: unknown): string => (isRecord(handler) ? String(handler.command) : "");
  const isOurs = (handler: unknown): boolean =>
    `${commandOf(handler)} `.includes(`gatepost hook ${harness} ${event} `);
  const locate = (text: string): { at: (string | number)[]; command: string } | undefined => {
    for (const group of listAt(text, path).keys()) {
      const handlers = listAt(text, [...path, group, "hooks"]);
      const index = handlers.findIndex(isOurs);
      const at = handlers.length === 1 ? [...path, group] : [...path, group, "hooks", index];
      if (index >= 0) return { at, command: commandOf(handlers[index]) };
    }
    return undefined;
  };
  const remove = (text: string): string => {
    const found = locate(text);
    return found ? remove(without(text, found.at)) : text;
  };
  const add = (text: string): string => {
    const found = locate(text);
    if (found && (flags.length === 0 || found.command === command)) return text;
    return withItem(remove(text), path, { ...matcher, hooks: [{ type: "command", command, ...fields }] });
  };
  return { add, remove };
}

const EVENTS: readonly HookEvent[] = [
  "session-start",
  "user-prompt-submit",
  "pre-tool-use",
  "post-tool-use",
  "stop",
  "session-end",
];

function hooksOf(harness: Harness): Hook[] {
  const hooks = EVENTS.map((event) => {
    const seconds = event === "session-end" ? CLOSING_SECONDS : HOOK_SECONDS;
    const fields =
      harness === "gemini" ? { name: `gatepost-${event}`, timeout: seconds * 1000 } : { timeout: seconds };
    return { event, fields };
  });
  const idle: Hook = { event: "idle", fields: { asyncRewake: true, timeout: WEEK_SECONDS } };
  return harness === "claude" ? [...hooks, idle, { ...idle, on: "SessionStart" }] : hooks;
}

/**
 * A harness's files, by their path in the project. `flags` go to every hook and to the server.
 * Without any, entries that are there already stay as the person has them.
 */
export function entriesOf(harness: Harness, flags: readonly string[] = []): Record<string, Entry[]> {
  const hooks = hooksOf(harness).map((hook) => hookEntry(harness, flags, hook));
  const server = { command: "gatepost", args: ["mcp", "--harness", harness, ...flags] };
  const isStale = (found: unknown): boolean =>
    flags.length > 0 && isRecord(found) && JSON.stringify(found.args) !== JSON.stringify(server.args);
  switch (harness) {
    case "claude":
      return {
        ".mcp.json": [setting(["mcpServers", SERVER_NAME], server, isStale)],
        ".claude/settings.json": [
          listItem(["enabledMcpjsonServers"], SERVER_NAME),
          listItem(["permissions", "allow"], `mcp__${SERVER_NAME}`),
          ...hooks,
        ],
      };
    case "codex": {
      // Without the approval mode, a headless Codex cancels every call, since nobody is there to approve it.
      const table = { ...server, env_vars: CONTEXT_VARIABLES, default_tools_approval_mode: "approve" };
      const remove = (text: string): string => withoutTable(text, "mcp_servers", SERVER_NAME);
      const add = (text: string): string => {
        const start = isStale(tableAt(text, "mcp_servers", SERVER_NAME)) ? remove(text) : text;
        return withTable(start, "mcp_servers", SERVER_NAME, table);
      };
      return { ".codex/config.toml": [{ add, remove }], ".codex/hooks.json": hooks };
    }
    case "gemini":
      return {
        ".gemini/settings.json": [
          setting(["mcpServers", SERVER_NAME], { ...server, trust: true }, isStale),
          ...hooks,
          // Under GitHub Actions, Gemini CLI passes on only the variables that are listed.
          ...CONTEXT_VARIABLES.map((name) =>
            listItem(["security", "environmentVariableRedaction", "allowed"], name),
          ),
        ],
      };
  }
}

export const SKILL_FOLDERS: Record<Harness, string> = {
  claude: ".claude/skills",
  codex: ".agents/skills",
  gemini: ".agents/skills",
};
