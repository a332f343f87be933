import type { PublicKeyCredentialRequestOptionsJSON } from "@simplewebauthn/server";
import { GatepostError } from "../../core/errors.js";
import { randomId } from "../../core/ids.js";
import { type Asserted, PROMPT_MS } from "./passkeys.js";

/** Either the work is done, or the browser must put a prompt to the person and `resume`. */
export type Progress =
  { done: true } | { done: false; ceremony: string; prompt: PublicKeyCredentialRequestOptionsJSON };

export type Ask = (prompt: PublicKeyCredentialRequestOptionsJSON) => Promise<Asserted>;

/**
 * Lets a write stop halfway for a passkey. What is signed is the finished message, which exists only
 * inside the write, and a write that loses a race asks again.
 */
export class Ceremonies {
  private readonly waiting = new Map<string, (asserted: Asserted) => Promise<Progress>>();

  start(work: (ask: Ask) => Promise<unknown>): Promise<Progress> {
    let request: { resolve(progress: Progress): void; reject(error: unknown): void };
    const nextProgress = (): Promise<Progress> =>
      new Promise((resolve, reject) => {
        request = { resolve, reject };
      });
    const ask: Ask = (prompt) =>
      new Promise((resolve, reject) => {
        const ceremony = randomId();
        setTimeout(() => this.waiting.delete(ceremony) && reject(expired()), PROMPT_MS).unref();
        this.waiting.set(ceremony, (asserted) => {
          resolve(asserted);
          return nextProgress();
        });
        request.resolve({ done: false, ceremony, prompt });
      });
    const first = nextProgress();
    work(ask).then(
      () => request.resolve({ done: true }),
      (error: unknown) => request.reject(error),
    );
    return first;
  }

  resume(ceremony: string, asserted: Asserted): Promise<Progress> {
    const proceed = this.waiting.get(ceremony);
    if (!proceed) throw expired();
    this.waiting.delete(ceremony);
    return proceed(asserted);
  }
}

function expired(): GatepostError {
  return new GatepostError("refused", "PROMPT_EXPIRED", "The passkey prompt has expired.", {
    next: "Nothing was signed. Try again.",
  });
}
