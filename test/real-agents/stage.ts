import { execFileSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { binFolder } from "../harness/support.js";
import { eventually, Running } from "../support/process.js";
import { newProject } from "../support/project.js";
import { isolatedEnv } from "./home.js";
import { AGENTS_BIN } from "./install.js";
import { type Script, startModel } from "./model.js";

/** A project that `amq setup` has prepared for the real programs, whose model follows `script`. */
export async function newStage(store, script: Script) {
  const project = await newProject(store);
  const { folder } = project;
  execFileSync("git", ["init", "-q", folder]);
  // Codex sets up its sandbox only for a home outside the system's temporary folder.
  const home = realpathSync(mkdtempSync("/var/tmp/gatepost-home-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true, maxRetries: 10 }));
  const model = await startModel(script);
  onTestFinished(() => model.close());
  const env = isolatedEnv({
    home,
    project: folder,
    url: model.url,
    path: `${AGENTS_BIN}:${binFolder().PATH}`,
  });
  await project.ok("setup claude codex gemini --yes", { env });
  const run = (command) => new Running("/bin/sh", ["-c", `exec ${command}`], { cwd: folder, env }).done;

  /** Runs a command in a terminal, which a tmux server of the test's own provides. */
  const terminal = (command) => {
    const tmux = (...args) =>
      execFileSync("tmux", ["-S", join(home, "tmux"), "-f", "/dev/null", ...args], {
        cwd: folder,
        env,
        encoding: "utf8",
      });
    tmux("new-session", "-d", "-x", "160", "-y", "50", `${command}; read line`);
    const pid = Number(tmux("display-message", "-p", "#{pane_pid}"));
    onTestFinished(async () => {
      tmux("kill-server");
      // The pane's processes are one group, and write to the home as they end.
      await eventually(() => expect(() => process.kill(-pid, 0)).toThrow());
    });
    const screen = () => tmux("capture-pane", "-p");
    const shows = (text) =>
      eventually(() => {
        if (!screen().includes(text)) throw new Error(`Never saw "${text}" in:\n${screen()}`);
      });
    return { shows, screen, press: (...keys) => tmux("send-keys", ...keys) };
  };
  return { ...project, model, run, terminal };
}
