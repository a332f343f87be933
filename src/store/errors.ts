import { GatepostError } from "../core/errors.js";

export const SANDBOX_ADVICE =
  "If this runs in an agent's sandbox, use the Gatepost MCP tools (`amq mcp`), which run outside it.";

export function newerFormat(what: string, found: number, supported: number): GatepostError {
  return new GatepostError(
    "failure",
    "NEWER_FORMAT",
    `${what} has format ${found}, and this Gatepost reads up to ${supported}. It was left untouched.`,
    { next: "Upgrade Gatepost, then run the command again." },
  );
}
