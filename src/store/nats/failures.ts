import { GatepostError, messageOf } from "../../core/errors.js";
import { SANDBOX_ADVICE } from "../errors.js";
import { redactUrl, type ServerSettings } from "../server.js";

/** JetStream's `err_code`s that Gatepost acts on. */
export const API = {
  unavailable: 10008,
  noMessage: 10037,
  noSequence: 10043,
  deleteFailed: 10057,
  noStream: 10059,
  wrongLastId: 10070,
  wrongLastSequence: 10071,
  notClustered: 10074,
  streamOffline: 10118,
  writeInFlight: 10164,
} as const;

const OVER_A_LIMIT = [10002, 10023, 10027, 10028, 10047, 10054];
const NOT_ENABLED = [10039, 10076];

/** An answer from JetStream that says no. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    description: string,
  ) {
    super(description);
  }
}

/** A write that the server may or may not have stored. */
export class InDoubt extends Error {
  constructor(cause: unknown) {
    super(messageOf(cause), { cause });
  }
}

/** The same failure, for one whose entry it cannot have stored. */
export function withoutDoubt(error: unknown): unknown {
  return error instanceof InDoubt ? error.cause : error;
}

export function hasCode(error: unknown, ...codes: readonly number[]): boolean {
  return error instanceof ApiError && codes.includes(error.code);
}

export function isDenied(error: unknown): boolean {
  return /permissions violation/i.test(messageOf(error));
}

export function hasNoResponders(error: unknown): boolean {
  return /no responders/i.test(messageOf(error));
}

export function isOverLimit(error: unknown): boolean {
  return hasCode(error, ...OVER_A_LIMIT);
}

/** Says what went wrong in the words of one who uses Gatepost. Only `SERVER_UNREACHABLE` may pass by itself. */
export function serverFailure(settings: ServerSettings, cause: unknown): GatepostError {
  if (cause instanceof GatepostError) return cause;
  const [code, what, next] = diagnose(settings, cause);
  const message = `The NATS server at ${redactUrl(settings.url)} ${what}.`;
  return new GatepostError("failure", code, message, { next, cause });
}

function diagnose(
  { namespace, tls, login }: ServerSettings,
  cause: unknown,
): [code: string, what: string, next: string] {
  const reason = messageOf(cause).trim();
  if (cause instanceof InDoubt) {
    return [
      "OUTCOME_UNKNOWN",
      `did not confirm a write (${reason}), so it may or may not be stored`,
      "Once the server answers again, see whether it took effect.",
    ];
  }
  if (hasCode(cause, API.noStream)) {
    return [
      "STORE_MISSING",
      `has no project "${namespace}"`,
      "Check that it is the right server and that it kept its JetStream storage folder.",
    ];
  }
  if (/authorization violation|authentication (expired|revoked)/i.test(reason)) {
    return [
      "SERVER_LOGIN",
      "refused the login",
      "Give --creds, --nkey, NATS_TOKEN, or NATS_USER and NATS_PASSWORD; `amq server connect` changes those of a root. A revoked agent needs a new invitation.",
    ];
  }
  if (isDenied(cause)) {
    return [
      "SERVER_DENIED",
      `does not allow this login what Gatepost needs (${reason})`,
      "`amq server permissions` prints what to grant.",
    ];
  }
  if (/certificate|\btls\b|\bssl\b|\bPEM\b/i.test(reason)) {
    return [
      "SERVER_TLS",
      `could not be reached over TLS (${reason.replace(/^.*SSL routines:|:\.\.\/deps.*$/gs, "")})`,
      "Give a private CA with --tls-ca, and a client certificate with --tls-cert and --tls-key. Use a name that the server's certificate holds.",
    ];
  }
  if (isOverLimit(cause)) {
    return [
      "SERVER_FULL",
      `is at a limit (${reason})`,
      "Raise its JetStream limits, or free some disk space.",
    ];
  }
  if (hasCode(cause, ...NOT_ENABLED)) {
    return ["NO_JETSTREAM", "has no JetStream for this login", "Turn JetStream on for its account."];
  }
  if (cause instanceof ApiError && !hasCode(cause, API.unavailable, API.streamOffline, API.writeInFlight)) {
    return ["SERVER_REFUSED", `refused a request (${reason})`, "Its log may say more."];
  }
  // The client does not pass on a server's complaint about this.
  const certificate =
    tls && !tls.cert ? " If it asks for a client certificate, give --tls-cert and --tls-key." : "";
  const start = login?.user === `@${namespace}` ? " `amq server start` starts it." : "";
  const check =
    cause instanceof ApiError
      ? "A cluster needs most of its nodes running and in touch."
      : `Check that it runs, with JetStream on, and that the URL is right.${start}${certificate} ${SANDBOX_ADVICE}`;
  return ["SERVER_UNREACHABLE", `did not answer (${reason})`, check];
}
