import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { Script } from "node:vm";

/**
 * Compiles a bundle with V8's code cache, which Node 20 does not do by itself and which saves
 * about a third of a command's time. A missing or rejected cache is made again where that is allowed.
 */
export function compileBundle(path: string): Script {
  // Bundles are ASCII, and this is the fastest way to read it.
  const source = readFileSync(path, "latin1");
  const cachePath = `${path}.${process.versions.v8}-${process.arch}.cache`;
  try {
    const script = new Script(source, { filename: path, cachedData: readFileSync(cachePath) });
    if (!script.cachedDataRejected) return script;
  } catch {
    // No cache yet.
  }
  // Without this, the cache would hold no function bodies, since V8 compiles those on first call.
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString("--no-lazy");
  // The offset keeps V8 from handing back the script that it has just compiled lazily.
  const script = new Script(source, { filename: path, lineOffset: 1 });
  setFlagsFromString("--lazy");
  try {
    writeFileSync(`${cachePath}.${process.pid}`, script.createCachedData());
    renameSync(`${cachePath}.${process.pid}`, cachePath);
  } catch {
    // A read-only installation compiles on every run.
  }
  return script;
}
