import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { LOG_FORMAT } from "../../control/changes.js";
import { codeOf, GatepostError, messageOf, usageError } from "../../core/errors.js";
import { randomId } from "../../core/ids.js";
import { checkHandle } from "../../core/names.js";
import { checkPublicKey } from "../../keys/signing.js";
import { SANDBOX_ADVICE } from "../../store/errors.js";
import { openStore } from "../../store/open.js";
import { redactUrl, type ServerSettings } from "../../store/server.js";
import { Bus, openBus } from "../bus.js";
import { splitWords } from "../mail/input.js";
import { type RootOptions, rootPath } from "../root.js";
import { isRoot, writeSettings } from "../settings.js";
import { type Approver, approversOf, changeProject, changeRoster } from "./membership.js";

export interface InitOptions extends Omit<RootOptions, "session"> {
  agents: readonly string[];
  /** The first approver. It is enrolled only in a new project. */
  approver?: { publicKey: string; name?: string | undefined } | undefined;
  /** A NATS server. Without one, the store is embedded. */
  server?: Omit<ServerSettings, "namespace"> | undefined;
  /** On a server, roots that give the same name share one project. */
  project?: string | undefined;
  /** In an existing root, replaces the roster and nothing else. */
  force?: boolean | undefined;
}

export interface Initialised {
  /** `joined` a project that the server already held, or `updated` the roster of an existing root. */
  outcome: "created" | "joined" | "updated";
  root: string;
  project: string;
  id: string;
  store: "sqlite" | "nats";
  server?: string | undefined;
  agents: string[];
  approvers: Approver[];
}

/** Makes a root. Its settings file is written last, so an interrupted run leaves no root and can be repeated. */
export async function init(options: InitOptions): Promise<Initialised> {
  const root = rootPath(options);
  const agents = splitWords(options.agents).map((agent) => checkHandle(agent));
  if (agents.length === 0) throw usageError("NO_AGENTS", "The roster is empty.", "Add --agents NAME,NAME.");
  if (options.approver) checkPublicKey(options.approver.publicKey);
  if (!isRoot(root)) return create(root, agents, options);
  if (!options.force) throw alreadyInitialised(root);
  const bus = await openBus({ ...options, root });
  try {
    const remove = (await bus.control()).agents.filter((agent) => !agents.includes(agent));
    await changeRoster(bus, { add: agents, remove });
    return await describe(bus, "updated");
  } finally {
    await bus.close();
  }
}

async function create(root: string, agents: string[], options: InitOptions): Promise<Initialised> {
  const named = options.project === undefined ? undefined : checkHandle(options.project, "project name");
  // Two repositories with one folder name must not end up sharing a server's streams.
  const folder = basename(dirname(root));
  const slug =
    folder
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "")
      .slice(0, 30) || "project";
  const server = options.server && { ...options.server, namespace: named ?? `${slug}-${randomId(8)}` };
  if (!server) makeRootFolder(root);
  const store = await openStore(root, server, { create: true });
  try {
    const over = (id: string): Bus =>
      Bus.over({ root, cwd: root, settings: { id, server }, store, cache: undefined });
    const id = randomId();
    const approvers = options.approver ? [options.approver] : [];
    await changeProject(over(id), {
      op: "create",
      format: LOG_FORMAT,
      name: named ?? server?.namespace ?? folder,
      agents,
      approvers: approvers.map(({ publicKey, name = "" }) => ({ key: publicKey.trim(), name })),
    }).catch((error: unknown) => {
      if (codeOf(error) !== "PROJECT_EXISTS") throw error;
    });
    const bus = over((await over(id).control()).project?.id ?? id);
    makeRootFolder(root);
    await changeRoster(bus, { add: agents });
    try {
      writeSettings(root, bus.settings, { exclusive: true });
    } catch (error) {
      throw codeOf(error) === "EEXIST" ? alreadyInitialised(root) : error;
    }
    return await describe(bus, bus.settings.id === id ? "created" : "joined");
  } finally {
    await store.close();
  }
}

/** A root holds mail and secrets, so it is private and keeps itself out of Git. */
export function makeRootFolder(root: string): void {
  try {
    mkdirSync(root, { recursive: true, mode: 0o700 });
    writeFileSync(join(root, ".gitignore"), "*\n", { flag: "wx" });
  } catch (cause) {
    if (codeOf(cause) === "EEXIST" && !messageOf(cause).includes("mkdir")) return;
    throw new GatepostError("failure", "STORE_UNWRITABLE", `Cannot create ${root}: ${messageOf(cause)}.`, {
      next: `Choose a writable folder with --root. ${SANDBOX_ADVICE}`,
      cause,
    });
  }
}

async function describe(bus: Bus, outcome: Initialised["outcome"]): Promise<Initialised> {
  const control = await bus.control();
  const { id, server } = bus.settings;
  return {
    outcome,
    root: bus.root,
    project: control.project?.name ?? "",
    id,
    store: server ? "nats" : "sqlite",
    server: server && redactUrl(server.url),
    agents: control.agents,
    approvers: approversOf(control),
  };
}

function alreadyInitialised(root: string): GatepostError {
  return new GatepostError("failure", "ROOT_EXISTS", `${root} is a Gatepost root already.`, {
    next: "To replace its roster, add --force. That leaves its mail and approvers alone.",
  });
}
