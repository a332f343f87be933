import { execFileSync } from "node:child_process";
import { complete, toNewEntry } from "../../src/bus/commit.js";
import { encodeEnvelope, pack } from "../../src/core/envelope.js";
import { randomId } from "../../src/core/ids.js";
import { type Bus, type SendInput, send } from "../../src/index.js";

/** A message from ada to bo, unless told otherwise. */
export function mail(bus: Bus, fields: Partial<SendInput> = {}) {
  return send(bus, { from: "ada", to: ["bo"], body: "Hello.", ...fields });
}

/** Puts bytes that are no message into an inbox, as a broken client would. */
export async function plantDamaged(bus: Bus, agent = "bo", thread = "broken") {
  const id = randomId();
  const envelope = Buffer.from("not an envelope");
  await bus.store.append({ session: bus.session, thread, id, envelope, recipients: [agent], urgent: false });
  return id;
}

/** Stores unread messages from ada to bo in one write, as if sent some time ago. */
export async function pileUp(bus: Bus, count: number, { ageMs = 0, body = "Hello." } = {}) {
  const created = new Date(Date.now() - ageMs).toISOString();
  const entries = Array.from({ length: count }, (_, index) => {
    const draft = {
      from: "ada",
      to: ["bo"],
      thread: "pile",
      subject: `Note ${index}`,
      body: Buffer.from(body),
    };
    const payload = { ...complete(bus, draft), created };
    return { ...toNewEntry(payload, encodeEnvelope(pack(payload))), states: [] };
  });
  await bus.store.load(entries);
}

export function git(cwd: string, ...args: string[]) {
  const settings = ["user.name=Test", "user.email=test@example.org", "protocol.file.allow=always"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", [...settings.flatMap((each) => ["-c", each]), ...args], {
    cwd,
    env,
    encoding: "utf8",
    stdio: "pipe",
  });
}

/** Makes a folder a real repository with all that it holds committed. */
export function commitAll(folder: string) {
  git(folder, "init");
  git(folder, "add", "-A");
  git(folder, "commit", "--allow-empty", "-m", "Start");
}

export const TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;
