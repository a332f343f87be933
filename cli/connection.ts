import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { usageError } from "../src/core/errors.js";
import type { Connecting, Login } from "../src/store/server.js";

export interface ConnectionFlags {
  server?: string | undefined;
  creds?: string;
  nkey?: string;
  tlsCa?: string;
  tlsCert?: string;
  tlsKey?: string;
  tlsFirst?: boolean;
  replicas?: number;
  monitor?: string;
}

/** The flags that go with a server's URL. `creating` adds those for a new project. */
export function addConnectionFlags(
  command: Command,
  { creating = false }: { creating?: boolean } = {},
): Command {
  command
    .option("--creds <file>", "a NATS credentials file")
    .option("--nkey <file>", "a file with an NKey seed")
    .option("--tls-ca <file>", "the private CA that signed the server's certificate")
    .option("--tls-cert <file>", "a client certificate")
    .option("--tls-key <file>", "the client certificate's key")
    .option("--tls-first", "start TLS before the server's greeting")
    .option("--monitor <url>", "the server's HTTP monitoring URL, for `amq doctor`");
  return creating
    ? command.option("--replicas <n>", "copies to keep (default: 3 on a cluster, else 1)", replicaCount)
    : command;
}

/**
 * What the flags say of a connection, or `undefined` if nothing. The `nats` tool's variables fill the gaps,
 * but only beside a URL that was typed: a secret must not go to a server that a cloned file names.
 */
export function connectionOf(
  flags: ConnectionFlags,
  env: NodeJS.ProcessEnv = flags.server === undefined ? {} : process.env,
): Connecting | undefined {
  const pathOf = (given: string | undefined): string | undefined => (given ? resolve(given) : undefined);
  if (flags.creds && flags.nkey)
    throw usageError("BAD_FLAG", "--creds and --nkey are both logins.", "Give one.");
  const typed = present({ creds: pathOf(flags.creds), nkey: pathOf(flags.nkey) });
  const inherited = (): Login | undefined =>
    present({ creds: pathOf(env.NATS_CREDS) }) ??
    present({ nkey: pathOf(env.NATS_NKEY) }) ??
    present({ token: env.NATS_TOKEN }) ??
    present(
      env.NATS_PASSWORD ? { user: env.NATS_USER, password: env.NATS_PASSWORD } : { token: env.NATS_USER },
    );
  const tls = present({
    ca: pathOf(flags.tlsCa ?? env.NATS_CA),
    cert: pathOf(flags.tlsCert ?? env.NATS_CERT),
    key: pathOf(flags.tlsKey ?? env.NATS_KEY),
    first: flags.tlsFirst,
  });
  if (Boolean(tls?.cert) !== Boolean(tls?.key)) {
    throw usageError(
      "BAD_FLAG",
      "A client certificate and its key go together.",
      "Give --tls-cert and --tls-key.",
    );
  }
  if (flags.monitor !== undefined && !/^https?:\/\/[^@]+$/.test(flags.monitor)) {
    throw usageError(
      "BAD_FLAG",
      "--monitor takes an HTTP URL with no password.",
      "Give one such as http://HOST:8222.",
    );
  }
  const login = typed ?? (flags.server?.includes("@") ? undefined : inherited());
  const rest = present({ login, tls, replicas: flags.replicas, monitor: flags.monitor });
  return flags.server === undefined ? rest : { url: flags.server, ...rest };
}

/** Only the fields that have a value, or `undefined` if none has. */
function present<Fields extends object>(fields: Fields): Partial<Fields> | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value);
  return entries.length > 0 ? (Object.fromEntries(entries) as Partial<Fields>) : undefined;
}

function replicaCount(text: string): number {
  if (/^[1-5]$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a number from 1 to 5.");
}
