import type { Command } from "commander";
import { defineFiles } from "../graph/files.js";
import { defineLoop } from "../graph/loop.js";
import { defineViews } from "../graph/views.js";
import { errorsAsJson } from "../run.js";

export function define(command: Command): void {
  errorsAsJson(command);
  defineLoop(command);
  defineViews(command);
  defineFiles(command);
}
