import { test } from "vitest";
import { newProject } from "../support/project.js";
import { ownCluster, RACE_AGENTS, startRace } from "./support.js";

test("with the leader cut off, every sender finds the majority, and nothing acknowledged is lost", async () => {
  const cluster = await ownCluster();
  const project = await newProject("nats", { url: cluster.url, agents: RACE_AGENTS });
  const race = await startRace(project);
  await race.progress();
  cluster.isolate(await cluster.leaderOf(project.bus.settings.server.namespace));
  await race.progress();
  cluster.heal();
  await race.progress();
  await race.finishAndCheck();
});
