import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { shellWord } from "../../src/core/text.js";
import { showGraph } from "../../src/index.js";
import { AMQ, Running } from "../support/process.js";
import { STORES } from "../support/project.js";
import { newSite } from "./site.js";

const GUIDE = readFileSync("docs/graph-authoring.md", "utf8");
const blocks = (language) =>
  Array.from(GUIDE.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\`$`, "gms")), (match) => match[1]);

/** What the guide shows as output, where … stands for anything. */
const patternOf = (shown) =>
  new RegExp(
    `^${shown
      .trim()
      .replace(/[.*+?^${}()|[\]\\]/g, "\\$&")
      .replace(/\n?…\n?/g, ".*")}$`,
    "s",
  );

it.each(STORES)("the authoring guide's examples run as shown on %s", async (store) => {
  const site = await newSite(store);
  const { folder: cwd, home, env } = site;
  for (const text of blocks("markdown")) {
    const { name, warnings } = await showGraph({ text }, { cwd, home });
    expect(warnings).toEqual([]);
    site.write(`.gatepost/graphs/${name}.md`, text);
  }
  const commands = blocks("console").flatMap((block) => block.split(/^\$ /m).slice(1));
  expect(commands.length).toBeGreaterThan(8);
  for (const [, line, shown] of commands.map((command) => /^(.*?)\n(.*)$/s.exec(command))) {
    const script = line.replace(/^amq/, [process.execPath, AMQ].map(shellWord).join(" "));
    const { stdout, stderr } = await new Running("sh", ["-c", script], { cwd, env }).done;
    expect(stdout.trim(), `${line}\n${stderr}`).toMatch(patternOf(shown));
  }
});
