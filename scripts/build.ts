import { rmSync } from "node:fs";
import { buildCli } from "./build/cli.js";
import { buildLibrary } from "./build/library.js";
import { writeNotices } from "./build/notices.js";

// V8 matches a code cache to its source by length alone, so none may outlive its bundle.
rmSync("dist", { recursive: true, force: true });
writeNotices([...(await buildCli()), await buildLibrary()]);
