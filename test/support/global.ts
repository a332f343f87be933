import type { TestProject } from "vitest/node";
import { provideServer } from "../../scripts/nats-server.js";

declare module "vitest" {
  interface ProvidedContext {
    natsUrl: string;
  }
}

/** One real server for the whole run. Each project on it has streams of its own. */
export default async function setup(project: TestProject) {
  const server = await provideServer();
  project.provide("natsUrl", server.url);
  return () => server.stop();
}
