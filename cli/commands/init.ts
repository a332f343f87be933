import { userInfo } from "node:os";
import type { Command } from "commander";
import { type Initialised, type InitOptions, init } from "../../src/bus/project/init.js";
import { rootPath } from "../../src/bus/root.js";
import { isRoot } from "../../src/bus/settings.js";
import { safeLine } from "../../src/core/text.js";
import { type CommonFlags, repeated } from "../flags.js";
import { report, warn } from "../output.js";
import { renderApprover } from "../render/status.js";
import { hasTerminal, ownPublicKey } from "../terminal.js";

interface Flags extends CommonFlags {
  agents: string[];
  approver?: string;
  server?: string;
  project?: string;
  force?: boolean;
}

export function define(command: Command): void {
  command
    .requiredOption("--agents <handles>", "the roster, separated by commas", repeated)
    .option("--approver <public-key>", "the first approver (default at a terminal: your own key)")
    .option("--server <url>", "keep the project on this NATS server")
    .option("--project <name>", "on a server, roots that give the same name share one project")
    .option("--force", "replace the roster of an existing root")
    .action(async (flags: Flags) => {
      const { root, agents, project, force } = flags;
      const approver = await firstApprover(flags);
      const server = flags.server === undefined ? undefined : { url: flags.server };
      const result = await init({ root, agents, project, force, approver, server });
      if (approver && !result.approvers.some(({ public_key }) => public_key === approver.publicKey.trim())) {
        warn(
          `The project exists, so the key was not enrolled. That takes \`amq approver add ${approver.publicKey}\`.`,
        );
      }
      if (server && result.outcome === "updated") warn("--force changes the roster only, never the store.");
      await report(flags, result, () => render(result));
    });
}

async function firstApprover(flags: Flags): Promise<InitOptions["approver"]> {
  if (flags.approver !== undefined) return { publicKey: flags.approver };
  if (!hasTerminal() || isRoot(rootPath(flags))) return undefined;
  return { publicKey: await ownPublicKey(), name: userInfo().username };
}

function render({ outcome, root, project, server, agents, approvers }: Initialised): string {
  const verb = { created: "Initialized", joined: "Joined", updated: "Updated" }[outcome];
  return [
    safeLine(`${verb} ${project} at ${root}, on ${server ?? "the embedded store"}`),
    `Agents: ${agents.join(", ")}`,
    ...approvers.map((approver) => `Approver: ${renderApprover(approver)}`),
    ...(approvers.length === 0
      ? ["No approver yet, so no gate can open. At a terminal: amq approver add"]
      : []),
  ].join("\n");
}
