import type { Packs } from "./extensions.js";

/** The builtins, checks and mirrors that graphs may name. A pack loads when a run first needs it. */
export const PACKS: Packs = {
  standard: () => import("./standard-pack.js"),
};
