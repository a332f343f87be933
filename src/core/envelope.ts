import { Decoder, Encoder } from "@msgpack/msgpack";
import * as z from "zod/mini";
import { messageOf } from "./errors.js";
import { isRecord } from "./json.js";
import { bytesSchema, type Payload, payloadSchema } from "./payload.js";
import { describeIssue } from "./schema.js";

export const ENVELOPE_VERSION = 1;
const MAX_PROOFS = 8;

/** A signature over a payload's bytes. */
export interface Proof {
  alg: string;
  /** The public key, as `<alg>:<base64url>`. */
  key: string;
  sig: Uint8Array;
}

export type Decoded =
  | { ok: true; payload: Payload; payloadBytes: Uint8Array; proofs: Proof[] }
  | { ok: false; problem: string; newer: boolean };

const envelopeSchema = z.object({
  v: z.literal(ENVELOPE_VERSION),
  payload: bytesSchema,
  proofs: z.array(z.object({ alg: z.string(), key: z.string(), sig: bytesSchema })),
});

// The decoder allocates an array at its declared length, so that length needs a bound.
const decoder = new Decoder({ maxArrayLength: 100_000 });

export function pack(value: unknown): Uint8Array {
  // An encoder keeps its largest buffer, so one that lived on would hold 20 MB after a large body.
  return new Encoder({ ignoreUndefined: true }).encodeSharedRef(value);
}

export function unpack(bytes: Uint8Array): unknown {
  return decoder.decode(bytes);
}

export function encodeEnvelope(payloadBytes: Uint8Array, proofs: Proof[] = []): Uint8Array {
  return pack({ v: ENVELOPE_VERSION, payload: payloadBytes, proofs });
}

/** Never throws: anyone who can reach a server can store garbage, and that must break no reader. */
export function decodeEnvelope(bytes: Uint8Array): Decoded {
  try {
    const outer = unpack(bytes);
    if (isRecord(outer) && typeof outer.v === "number" && outer.v > ENVELOPE_VERSION) {
      return { ok: false, newer: true, problem: `it has format ${outer.v}; upgrade Gatepost to read it` };
    }
    const envelope = envelopeSchema.safeParse(outer);
    if (!envelope.success) return damaged(describeIssue(envelope.error));
    const { payload: payloadBytes, proofs } = envelope.data;
    if (proofs.length > MAX_PROOFS) return damaged(`more than ${MAX_PROOFS} proofs`);
    const payload = payloadSchema.safeParse(unpack(payloadBytes));
    if (!payload.success) return damaged(describeIssue(payload.error));
    return { ok: true, payload: payload.data, payloadBytes, proofs };
  } catch (error) {
    return damaged(messageOf(error));
  }
}

function damaged(cause: string): Decoded {
  return { ok: false, newer: false, problem: `it is not a valid message (${cause})` };
}
