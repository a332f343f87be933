import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { newStage } from "./stage.js";

test.each(["claude", "codex"])(
  "two windows of %s are two agents, to hooks and tools alike",
  async (harness) => {
    let told = "";
    const stage = await newStage("sqlite", (heard) => {
      const [, me] = /"me\\*": ?\\*"([\w-]+)/.exec(heard) ?? [];
      if (me) return { say: `Hook: ${told}. Tool: ${me}.` };
      told = /the agent "([\w-]+)"/.exec(heard)?.[1];
      return { tool: "spec_status" };
    });
    // As by default, both Codex windows run in one background server.
    const config = join(stage.home, ".codex/config.toml");
    writeFileSync(config, readFileSync(config, "utf8").replace(", daemon_auto_start = false", ""));
    onTestFinished(async () => void (await stage.run("codex app-server daemon stop")));
    const first = stage.terminal(`${harness} Hello`, "first");
    if (harness === "codex") await first.trustHooks();
    await first.shows(`Hook: ${harness}. Tool: ${harness}.`);
    await stage.terminal(`${harness} Hello`, "second").shows(`Hook: ${harness}-2. Tool: ${harness}-2.`);
    expect((await stage.bus.control()).agents).toContain(`${harness}-2`);
  },
);
