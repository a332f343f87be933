import { rmSync } from "node:fs";
import { buildCli } from "./build/cli.js";
import { buildConsole } from "./build/console.js";
import { buildDocuments } from "./build/documents.js";
import { buildLibrary } from "./build/library.js";
import { writeNotices } from "./build/notices.js";

rmSync("dist", { recursive: true, force: true });
writeNotices([...(await buildCli()), await buildConsole(), await buildLibrary()]);
buildDocuments();
