// Preloaded into a command, to report its peak memory in kB.
const { existsSync, readFileSync, writeFileSync } = require("node:fs");

process.on("exit", () => {
  // On Linux, maxRSS starts at the parent's size.
  const peak = existsSync("/proc/self/status")
    ? /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]
    : process.resourceUsage().maxRSS;
  writeFileSync(process.env.PEAK_MEMORY_FILE, String(peak));
});
