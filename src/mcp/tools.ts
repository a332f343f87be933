import type { Tool } from "./tool.js";
import { gateTools } from "./tools/gates.js";
import { graphTools } from "./tools/graph.js";
import { mailTools } from "./tools/mail.js";
import { specTools } from "./tools/spec.js";

/** Every tool that the server offers. None answers a gate. */
export const TOOLS: readonly Tool[] = [...mailTools, ...specTools, ...gateTools, ...graphTools];
