import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { nextInRun, postResult, startRun, workRun } from "../../src/index.js";
import { newProject } from "../support/project.js";

/** A project in a real git repository, with the run functions bound to it. */
export async function newSite(store, { git: isRepository = true } = {}) {
  const project = await newProject(store);
  const { bus, folder, home, env } = project;
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.invalid", ...args], {
      cwd: folder,
      env,
      encoding: "utf8",
    });
  if (isRepository) git("init", "-q");
  const write = (path, text, base = folder) => {
    mkdirSync(dirname(join(base, path)), { recursive: true });
    writeFileSync(join(base, path), text);
  };
  const post = (run, ref, value, options = {}) => {
    const text = typeof value === "string" || value === undefined ? value : JSON.stringify(value);
    return postResult(bus, { home, run, ref, text, ...options });
  };
  const next = (run, options = {}) => nextInRun(bus, run, { home, ...options });
  return {
    ...project,
    git,
    write,
    post,
    next,
    read: (path) => (existsSync(join(folder, path)) ? readFileSync(join(folder, path), "utf8") : undefined),
    commit(files) {
      for (const [path, text] of Object.entries(files)) write(path, text);
      git("add", "-A");
      git("commit", "-qm", "Change");
    },
    /** Starts a graph, given as its text or its name, as the run `r` unless told otherwise. */
    run: (graph, options = {}) =>
      startRun(bus, {
        home,
        id: "r",
        graph: graph.includes("\n") ? { text: graph } : { name: graph },
        ...options,
      }),
    async answer(run, ref, value, options = {}) {
      await post(run, ref, value, options);
      return next(run, { me: options.me });
    },
    work: (run, options) => workRun(options.bus ?? bus, run, { home, ...options }),
  };
}

export const refsOf = ({ nodes }) => nodes.map(({ ref }) => ref);

export const failure = (promise) =>
  promise.then(
    () => Promise.reject(new Error("nothing was thrown")),
    (error) => error,
  );
