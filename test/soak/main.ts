import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, Option } from "commander";
import { count } from "../../cli/flags.js";
import { check, tally } from "./checker.js";
import { SETUPS } from "./servers.js";
import { soak } from "./soak.js";

const { store, ...plan } = new Command("npm run soak --")
  .addOption(new Option("--store <stores...>").choices(SETUPS).default(SETUPS))
  .option("--messages <n>", "at least this many acknowledged sends on each store", count, 100_000)
  .option("--kills <n>", "how many times an agent is killed", count, 1000)
  .option("--outages <n>", "how many times a server is killed or cut off", count, 20)
  .option("--seed <n>", "", count, 1)
  .parse()
  .opts();

for (const setup of store) {
  const folder = mkdtempSync(join(tmpdir(), "gatepost-soak-"));
  const started = performance.now();
  const onProgress = (sent: number, kills: number) =>
    kills % 100 || console.error(`${setup}: ${sent} sent, ${kills} kills`);
  const { evidence, ...counts } = await soak(folder, { ...plan, setup, onProgress });
  const broken = check(evidence);
  if (tally(evidence).acknowledged < plan.messages)
    broken["enough was sent"] = ["too few sends were acknowledged"];
  const seconds = Math.round((performance.now() - started) / 1000);
  console.log(JSON.stringify({ store: setup, ...counts, ...tally(evidence), seconds, broken }, null, 2));
  if (Object.keys(broken).length === 0) rmSync(folder, { recursive: true });
  else {
    console.error(`The store and each agent's history are kept in ${folder}.`);
    process.exitCode = 1;
  }
}
