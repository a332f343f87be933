import { type Bus, openBus } from "../src/bus/bus.js";
import { GatepostError, usageError } from "../src/core/errors.js";
import { checkHandle, USER } from "../src/core/names.js";
import type { CommonFlags } from "./flags.js";

/** Opens the project that the flags and environment name, for the length of `work`. */
export async function withBus<Result>(
  flags: CommonFlags,
  work: (bus: Bus) => Promise<Result>,
): Promise<Result> {
  if (flags.root !== undefined && flags.session !== undefined) {
    throw usageError(
      "BAD_FLAG",
      "--root and --session both choose where to work.",
      "Use --root ROOT/SESSION.",
    );
  }
  const bus = await openBus({ root: flags.root, session: flags.session });
  try {
    return await work(bus);
  } finally {
    await bus.close();
  }
}

/** As `withBus`, for a command that acts as someone. */
export function asAgent<Result>(
  flags: CommonFlags,
  work: (bus: Bus, me: string) => Promise<Result>,
): Promise<Result> {
  return asReader(flags, (bus, me) => {
    if (me === undefined)
      throw usageError("NO_IDENTITY", "Nothing says who you are.", "Add --me HANDLE, or set AM_ME.");
    return work(bus, me);
  });
}

/** As `withBus`, for a command that anyone may run and that shows more to someone with a name. */
export function asReader<Result>(
  flags: CommonFlags,
  work: (bus: Bus, me: string | undefined) => Promise<Result>,
): Promise<Result> {
  const me = namedIdentity(flags);
  return withBus(flags, (bus) => work(bus, me));
}

function namedIdentity(flags: CommonFlags): string | undefined {
  const pinned = process.env.AM_ME || undefined;
  const me = flags.me || pinned;
  if (me === USER && pinned !== undefined && pinned !== USER) {
    throw new GatepostError(
      "refused",
      "NOT_THE_USER",
      `This shell belongs to ${pinned}, so it cannot act as ${USER}.`,
      {
        next: "Ask the person with `amq send --to user`. A person uses a shell in which AM_ME is not set.",
      },
    );
  }
  return me === undefined ? undefined : checkHandle(me);
}
