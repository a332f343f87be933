import { createHash, createPublicKey, generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { verifyAuthenticationResponse } from "@simplewebauthn/server";
import { isoCBOR } from "@simplewebauthn/server/helpers";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Assertion, challengeFor, passkeyProof } from "../../src/keys/passkey.js";
import { checkPublicKey, signedBytes, verifyProof } from "../../src/keys/signing.js";

const PAYLOAD = Buffer.from("the payload");
const CHALLENGE = challengeFor(signedBytes(PAYLOAD));
const ORIGIN = "http://localhost:4283";
const sha256 = (data: string | Uint8Array) => createHash("sha256").update(data).digest();
const text = (bytes: Uint8Array) => Buffer.from(bytes).toString("base64url");

function coseOf(publicKey: KeyObject) {
  // A copy, for the reason given in `generatePrivateKey`.
  const jwk = createPublicKey(publicKey.export({ format: "pem", type: "spki" })).export({ format: "jwk" });
  const [x, y, n, e] = [jwk.x, jwk.y, jwk.n, jwk.e].map((part) => Buffer.from(part ?? "", "base64url"));
  const fields = { EC: [2, -7, 1, x, y], OKP: [1, -8, 6, x], RSA: [3, -257, n, e] }[jwk.kty ?? ""] ?? [];
  return isoCBOR.encode(new Map(fields.map((value, index) => [[1, 3, -1, -2, -3][index], value])));
}

describe.each([
  ["ES256", generateKeyPairSync("ec", { namedCurve: "P-256" })],
  ["EdDSA", generateKeyPairSync("ed25519")],
  ["RS256", generateKeyPairSync("rsa", { modulusLength: 2048 })],
])("a passkey's proof with %s", (algorithm, { publicKey, privateKey }) => {
  const key = `passkey:${text(publicKey.export({ format: "der", type: "spki" }))}.AAAA`;

  function assertion({ party = "localhost", flags = 0b101, ...changes } = {}): Assertion {
    const data = Buffer.concat([sha256(party), Buffer.from([flags, 0, 0, 0, 0])]);
    const client = Buffer.from(
      JSON.stringify({ type: "webauthn.get", challenge: CHALLENGE, origin: ORIGIN, ...changes }),
    );
    const digest = algorithm === "EdDSA" ? null : "sha256";
    return [data, client, sign(digest, Buffer.concat([data, sha256(client)]), privateKey)];
  }

  function libraryAccepts(parts: Assertion) {
    const [authenticatorData, clientDataJSON, signature] = parts.map(text);
    const response = { authenticatorData, clientDataJSON, signature };
    return verifyAuthenticationResponse({
      response: { id: "AAAA", rawId: "AAAA", type: "public-key", clientExtensionResults: {}, response },
      expectedChallenge: CHALLENGE,
      expectedOrigin: ORIGIN,
      expectedRPID: "localhost",
      credential: { id: "AAAA", publicKey: coseOf(publicKey), counter: 0 },
    }).then(
      ({ verified }) => verified,
      () => false,
    );
  }

  test.each([
    ["a sound assertion", {}, true],
    ["no user verification", { flags: 0b001 }, false],
    ["no user presence", { flags: 0b100 }, false],
    ["another relying party", { party: "example.test" }, false],
    ["another origin", { origin: "https://localhost.example.test" }, false],
    ["a frame in another site", { crossOrigin: true, topOrigin: "https://example.test" }, false],
    ["another message", { challenge: challengeFor(signedBytes(Buffer.from("another"))) }, false],
    ["a registration", { type: "webauthn.create" }, false],
  ])("is judged as the WebAuthn library judges it: %s", async (_name, changes, valid) => {
    const parts = assertion(changes);
    expect(await verifyProof(passkeyProof(key, parts), PAYLOAD)).toBe(valid);
    expect(await libraryAccepts(parts)).toBe(valid);
  });

  test("fails, and throws nothing, when any bit changes or the bytes are noise", async () => {
    const proof = passkeyProof(checkPublicKey(key), assertion());
    const flipped = fc.nat(proof.sig.length * 8 - 1).map((bit) => {
      const sig = Uint8Array.from(proof.sig);
      sig[bit >> 3] ^= 1 << (bit & 7);
      return sig;
    });
    await fc.assert(
      fc.asyncProperty(fc.oneof(flipped, fc.uint8Array()), async (sig) => {
        expect(await verifyProof({ ...proof, sig }, PAYLOAD)).toBe(false);
      }),
      { seed: 8, numRuns: 300 },
    );
  });
});
