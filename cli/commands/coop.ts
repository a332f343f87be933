import type { Command } from "commander";
import { defineExec } from "../coop/exec.js";
import { defineInit } from "../coop/init.js";

export function define(command: Command): void {
  defineInit(command);
  defineExec(command);
}
