import { randomUUID } from "node:crypto";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, relative, sep } from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";
import manifest from "../../package.json" with { type: "json" };
import { quickNats } from "./nats.js";

/** Runtime dependencies stay outside the bundles, except these, which everyday commands load. */
const INLINED = [
  "@photostructure/sqlite",
  "csv-stringify",
  "lossless-json",
  "zod",
  "@modelcontextprotocol/server",
];

/** Large packages that only some runs need. Each becomes one bundle that all commands share. */
const SHARED: Readonly<Record<string, string[]>> = {
  yaml: ["yaml"],
  nats: ["@nats-io/transport-node"],
};

const COMMON: BuildOptions = {
  bundle: true,
  platform: "node",
  target: "node20",
  format: "cjs",
  mainFields: ["module", "main"],
  minify: true,
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
  supported: { "dynamic-import": false },
  define: { "import.meta.dirname": "__dirname" },
};

/** The launcher calls a bundle as a function, so that it can compile it with a code cache. */
const AS_FUNCTION: BuildOptions = {
  outdir: "dist/cli",
  banner: { js: '(function(module,exports,require,__dirname,findInstalled){"use strict";' },
  footer: { js: "})" },
};

/** One bundle for each command, so that none pays to load another. */
export async function buildCli(): Promise<Metafile[]> {
  const entries = (names: string[], prefix: string): Record<string, string> =>
    Object.fromEntries(
      names.map((name) => [prefix === "shared" ? `shared-${name}` : name, `${prefix}:${name}`]),
    );
  const results = await Promise.all([
    build({
      ...COMMON,
      entryPoints: ["cli/launcher.ts"],
      outfile: "dist/amq.cjs",
      banner: { js: "#!/usr/bin/env node" },
      define: { BUILD_ID: JSON.stringify(randomUUID().slice(0, 8)) },
    }),
    build({
      ...COMMON,
      ...AS_FUNCTION,
      entryPoints: entries(
        readdirSync("cli/commands").map((file) => basename(file, ".ts")),
        "command",
      ),
      external: Object.keys(manifest.dependencies).filter((name) => !INLINED.includes(name)),
      plugins: [entryPoints, sharedPackages, quickStart],
    }),
    build({
      ...COMMON,
      ...AS_FUNCTION,
      entryPoints: entries(Object.keys(SHARED), "shared"),
      plugins: [entryPoints, quickNats],
    }),
  ]);
  chmodSync("dist/amq.cjs", 0o755);
  return results.flatMap(({ metafile }) => metafile ?? []);
}

/** A command file exports `define` for commander to run, or a `main` of its own. */
const entryPoints: Plugin = {
  name: "entry-points",
  setup(bundler) {
    bundler.onResolve({ filter: /^(command|shared):/ }, ({ path }) => ({ path, namespace: "entry" }));
    bundler.onLoad({ filter: /./, namespace: "entry" }, ({ path }) => {
      const [type, name = ""] = path.split(":");
      return { resolveDir: ".", contents: type === "shared" ? sharedEntry(name) : commandEntry(name) };
    });
  },
};

function sharedEntry(name: string): string {
  return (SHARED[name] ?? []).map((source) => `export * from "${source}";`).join("");
}

function commandEntry(name: string): string {
  const file = `./cli/commands/${name}.ts`;
  if (/^export (async )?function main\b/m.test(readFileSync(file, "utf8")))
    return `export { main } from "${file}";`;
  return `import { run } from "./cli/run.ts"; import { define } from "${file}";
    export const main = (args) => run("${name}", define, args);`;
}

const sharedPackages: Plugin = {
  name: "shared-packages",
  setup(bundler) {
    for (const [name, sources] of Object.entries(SHARED)) {
      const filter = new RegExp(`^(${sources.join("|")})$`);
      bundler.onResolve({ filter }, () => ({ path: `bundle:shared-${name}`, external: true }));
    }
  },
};

/** Keeps what a command does not use out of its start. */
const quickStart: Plugin = {
  name: "quick-start",
  setup(bundler) {
    // Commander needs this only for subcommands that are separate programs, and we have none.
    bundler.onResolve({ filter: /^node:child_process$/ }, ({ importer }) =>
      importer.includes(`${sep}commander${sep}`) ? { path: "unused", namespace: "empty" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "empty" }, () => ({ contents: "module.exports = {};" }));

    // The SQLite package finds its binary from `__dirname`, which bundling would change.
    bundler.onResolve({ filter: /^@photostructure\/sqlite$/ }, ({ path, kind, resolveDir }) =>
      kind === "require-call" ? undefined : bundler.resolve(path, { kind: "require-call", resolveDir }),
    );
    bundler.onLoad({ filter: /@photostructure.sqlite.dist.index\.cjs$/ }, ({ path }) => {
      const home = relative("node_modules", dirname(path)).replaceAll(sep, "/");
      return { contents: `var __dirname = findInstalled("${home}");${readFileSync(path, "utf8")}` };
    });
  },
};
