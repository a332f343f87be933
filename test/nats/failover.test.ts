import { expect, test } from "vitest";
import { answerGate, send, waitForGate, watch } from "../../src/index.js";
import { newProject } from "../support/project.js";
import { specAt } from "../support/spec.js";
import { ownCluster, RACE_AGENTS, startRace } from "./support.js";

test("racing senders and long waits lose nothing when the leader is killed, and then all three nodes", async () => {
  const cluster = await ownCluster();
  const project = await newProject("nats", { url: cluster.url, agents: [...RACE_AGENTS, "cy", "di", "ed"] });
  await specAt(project, "auth", "gate", { main: "di", partner: "ed" });
  const watching = watch(await project.open(), { me: "cy" });
  const waiting = waitForGate(await project.open(), "auth");
  const race = await startRace(project);

  await race.progress();
  await cluster.kill(await cluster.leaderOf(project.bus.settings.server.namespace));
  await race.progress();
  await cluster.killAll();
  await cluster.startAll();
  await race.progress();
  await race.finishAndCheck();

  const { id } = await send(project.bus, { from: "ada", to: ["cy"], body: "after the restart" });
  await answerGate(project.bus, { topic: "auth", verdict: "approved", signer: project.signer });
  expect(await watching).toMatchObject({ event: "new_message", messages: [{ id }] });
  expect(await waiting).toMatchObject({ approved: true });
});
