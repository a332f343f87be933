import type { Command } from "commander";
import { defineInit } from "../coop/init.js";

export function define(command: Command): void {
  defineInit(command);
}
