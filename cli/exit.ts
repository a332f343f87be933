import { codeOf, type Fault, GatepostError, messageOf } from "../src/core/errors.js";
import { toJson } from "../src/core/json.js";
import { safeLine } from "../src/core/text.js";
import { writeErr } from "./output.js";

export const EXIT_CODES: Readonly<Record<Fault, number>> = {
  failure: 1,
  usage: 2,
  "not-found": 3,
  timeout: 4,
  context: 5,
  "needs-person": 6,
  refused: 7,
};

/** For a command that prints its normal result and still does not exit 0, as a time-out does. */
export function exitWith(fault: Fault): void {
  process.exitCode = EXIT_CODES[fault];
}

/** As `explain`, as one JSON object. */
export function explainAsJson(error: unknown): number {
  const known =
    error instanceof GatepostError ? error : new GatepostError("failure", "FAILED", messageOf(error));
  const { code, message, next, details } = known;
  writeErr(`${toJson({ error: { code, message, next, ...details } })}\n`);
  return EXIT_CODES[known.fault];
}

/** Explains a failure on stderr and gives its exit code. */
export function explain(error: unknown): number {
  if (!(error instanceof GatepostError)) {
    // A file is written under a temporary name, which the person never gave.
    writeErr(`error: ${safeLine(messageOf(error).replace(/\.[0-9a-z]{8}\.tmp'/g, "'"))}\n`);
    if (error instanceof Error && "path" in error)
      writeErr("next: Check that the folder exists and may be used.\n");
    if (process.env.GATEPOST_DEBUG && error instanceof Error) writeErr(`${error.stack}\n`);
    return EXIT_CODES.failure;
  }
  // A reader that closed the pipe, such as `head`, has all it wanted.
  if (codeOf(error.cause) !== "EPIPE") {
    writeErr(`error: ${safeLine(error.message)}\n${error.next ? `next: ${safeLine(error.next)}\n` : ""}`);
  }
  return EXIT_CODES[error.fault];
}
