// Runs and times commands. Starting a process costs more the larger its parent is, so this one stays small.
const { spawnSync } = require("node:child_process");

process.on("message", ({ command, args, options }) => {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(command, args, { ...options, maxBuffer: 2 ** 30 });
  const ms = performance.now() - start;
  process.send({ ms, status, stdout: String(stdout), stderr: String(stderr) });
  if (stdout.length > 1e6) global.gc();
});
