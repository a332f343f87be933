import { closeSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { shellWord } from "../../../core/text.js";
import { pastImportOf, pastImports } from "./history.js";
import { holdsAmqFiles } from "./layout.js";
import { lastChangeIn } from "./tree.js";

/** A sign that mail may be going to the Go tool AMQ, where no Gatepost agent sees it. */
export interface AmqWarning {
  code: "AMQ_NOT_IMPORTED" | "AMQ_WROTE_SINCE" | "AMQ_FIRST_ON_PATH";
  message: string;
  next: string;
}

const SNIFFED_BYTES = 4096;

/** It reads no message and runs no program, so any command can afford it. */
export function amqWarnings(root: string, env: NodeJS.ProcessEnv = process.env): AmqWarning[] {
  const warnings: AmqWarning[] = [];
  if (holdsAmqFiles(root) && !pastImportOf(root, root)) {
    const message = `${root} holds AMQ's mail, which has not been imported.`;
    warnings.push({ code: "AMQ_NOT_IMPORTED", message, next: `amq import ${shellWord(root)}` });
  }
  for (const { source, changed } of pastImports(root)) {
    const path = resolve(root, source);
    if (lastChangeIn(path) <= changed) continue;
    const message = `The Go tool AMQ has written mail in ${path} since the import.`;
    warnings.push({ code: "AMQ_WROTE_SINCE", message, next: `gatepost import ${shellWord(path)}` });
  }
  const first = firstAmqOn(env.PATH ?? "");
  if (first !== undefined && !mayBeGatepost(first)) {
    warnings.push({
      code: "AMQ_FIRST_ON_PATH",
      message: `The first amq on PATH, ${first}, is not Gatepost. Mail sent with the Go tool reaches nobody here.`,
      next: "Remove it, or put Gatepost's folder before it on PATH. `gatepost` runs Gatepost either way.",
    });
  }
  return warnings;
}

function firstAmqOn(searchPath: string): string | undefined {
  const windows = process.platform === "win32";
  const names = windows ? ["amq.exe", "amq.cmd"] : ["amq"];
  return searchPath
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((path) => {
      try {
        const stats = statSync(path, { throwIfNoEntry: false });
        return stats?.isFile() && (windows || stats.mode & 0o111);
      } catch {
        return false;
      }
    });
}

/** True also of a version manager's shim, which could lead to either program. */
function mayBeGatepost(path: string): boolean {
  if (basename(dirname(path)) === "shims" || /^(amq\.cjs|volta-shim)$/.test(basename(realpathSync(path))))
    return true;
  try {
    const start = Buffer.alloc(SNIFFED_BYTES);
    const descriptor = openSync(path, "r");
    readSync(descriptor, start);
    closeSync(descriptor);
    return start.includes("amq.cjs") || start.includes("gatepost");
  } catch {
    return false;
  }
}
