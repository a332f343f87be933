import type { Overview } from "../../src/console/views/overview.js";
import { call } from "./client.js";
import { type Freshness, Live } from "./live.js";

/** Topics, gates, runs and the control thread. Plain mail changes none of them. */
export const GOVERNED: Freshness = {
  follows: ({ session, thread }) => session.startsWith(".") || /^(spec|gate|graph)\//.test(thread),
  restMs: 50,
};

/** Every page needs this: it holds the count in the title. */
export const overview: Live<Overview> = new Live(() => call("overview", {}), GOVERNED);

export function roster(): string[] {
  return overview.state.value.data?.agents ?? [];
}
