import { digestOf, nodeCrypto } from "../core/crypto.js";
import { type Proof, pack, unpack } from "../core/envelope.js";

/** The WebAuthn relying party. It is the same on every machine and port, so a proof verifies anywhere. */
export const RELYING_PARTY = "localhost";

/** `passkey:<SPKI>.<credential id>`, both in base64url. */
export const PASSKEY: RegExp = /^passkey:([\w-]{59,1400})\.([\w-]{1,1366})$/;

const FLAGS_AT = 32;
const USER_PRESENT_AND_VERIFIED = 0b101;

/** What an authenticator returns when it signs. */
export type Assertion = [authenticatorData: Uint8Array, clientData: Uint8Array, signature: Uint8Array];

export function passkeyProof(key: string, assertion: Assertion): Proof {
  return { alg: "passkey", key, sig: pack(assertion) };
}

/** The challenge that makes an assertion a signature of these bytes, in base64url. */
export function challengeFor(signed: Uint8Array): string {
  return sha256(signed).toString("base64url");
}

function sha256(data: Uint8Array | string): Buffer {
  return Buffer.from(digestOf(data), "hex");
}

/**
 * Checks a stored assertion by section 7.2 of WebAuthn, less the counter, which needs state.
 * Every reader of an approved topic runs this, and loading the WebAuthn library would double its time.
 */
export function verifyAssertion({ key, sig }: Proof, signed: Uint8Array): boolean {
  try {
    const [authenticatorData, clientData, signature] = unpack(sig) as Assertion;
    const { type, challenge, origin, crossOrigin } = JSON.parse(new TextDecoder().decode(clientData));
    const spki = Buffer.from(PASSKEY.exec(key)?.[1] ?? "", "base64url");
    const { createPublicKey, verify } = nodeCrypto();
    const publicKey = createPublicKey({ key: spki, format: "der", type: "spki" });
    return (
      type === "webauthn.get" &&
      challenge === challengeFor(signed) &&
      new URL(origin).hostname === RELYING_PARTY &&
      !crossOrigin &&
      sha256(RELYING_PARTY).equals(authenticatorData.subarray(0, FLAGS_AT)) &&
      ((authenticatorData[FLAGS_AT] ?? 0) & USER_PRESENT_AND_VERIFIED) === USER_PRESENT_AND_VERIFIED &&
      verify(
        publicKey.asymmetricKeyType === "ed25519" ? null : "sha256",
        Buffer.concat([authenticatorData, sha256(clientData)]),
        publicKey,
        signature,
      )
    );
  } catch {
    return false;
  }
}
