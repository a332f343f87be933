import { connect, type NatsConnection } from "@nats-io/transport-node";
import { GatepostError, messageOf } from "../../core/errors.js";
import { SANDBOX_ADVICE } from "../errors.js";
import { redactUrl, type ServerSettings } from "../server.js";

/** Leaves a command time to report a silent server within five seconds. */
export const TIMEOUT_MS = 3500;

export async function connectTo(settings: ServerSettings): Promise<NatsConnection> {
  try {
    return await connect({
      servers: settings.url,
      name: "gatepost",
      timeout: TIMEOUT_MS,
      maxReconnectAttempts: -1,
      reconnectTimeWait: 250,
      noAsyncTraces: true,
    });
  } catch (cause) {
    throw serverFailure(settings, cause);
  }
}

export function serverFailure(settings: ServerSettings, cause: unknown): GatepostError {
  if (cause instanceof GatepostError) return cause;
  const server = `The NATS server at ${redactUrl(settings.url)}`;
  const reason = messageOf(cause);
  if (/stream not found/i.test(reason)) {
    return new GatepostError(
      "failure",
      "STORE_MISSING",
      `${server} has no project "${settings.namespace}".`,
      {
        next: "Check that it is the right server and that it kept its JetStream storage folder.",
        cause,
      },
    );
  }
  return new GatepostError("failure", "SERVER_UNREACHABLE", `${server} did not answer (${reason}).`, {
    next: `Check that it runs, with JetStream on, and that the URL is right. ${SANDBOX_ADVICE}`,
    cause,
  });
}
