import { readFileSync } from "node:fs";
import { join } from "node:path";
import { decodeText } from "../../core/files.js";
import { createFile, createFolder, exclusively, readIfPresent, replaceFile } from "../files.js";
import { oneLine, tableRow } from "../markdown.js";
import { padded, slugOf } from "../names.js";
import { sessionIds } from "../sessions.js";

export const PLANNING = ".planning";
const GOAL_CHARACTERS = 200;

function phaseFolders(repo: string): string[] {
  return sessionIds(join(repo, PLANNING, "phases"), /^\d+/);
}

function nextNumber(repo: string): string {
  return padded(Math.max(0, ...phaseFolders(repo).map((name) => Number.parseInt(name, 10))) + 1, 2);
}

function roadmapRow(number: string, slug: string, goal: string): string {
  return tableRow([number, slug, [...oneLine(goal)].slice(0, GOAL_CHARACTERS).join(""), "in-progress"]);
}

/** Creates those of the three files that are absent, and returns their names. */
export function createSkeleton(repo: string, text: string): { created: string[]; row: string } {
  const [number, slug] = [nextNumber(repo), slugOf(text)];
  const row = roadmapRow(number, slug, text);
  const files = {
    "ROADMAP.md": `# Roadmap\n\n| phase | slug | goal | status |\n|---|---|---|---|\n${row}\n`,
    "STATE.md": `# STATE\n\ncurrent: phase ${number}-${slug} / stage discuss\nnext: settle the open decisions\n`,
    "REQUIREMENTS.md": "# Requirements\n\n",
  };
  const created = Object.entries(files).filter(([name, content]) =>
    createFile(join(repo, PLANNING, name), content),
  );
  return { created: created.map(([name]) => name), row };
}

/** Changes some lines of a user's file, and leaves the rest, its line ends and any BOM as they are. */
function editLines(path: string, edit: (lines: string[]) => void): void {
  const text = decodeText(readFileSync(path), path, { keepBom: true });
  const bom = text.startsWith("\uFEFF") ? "\uFEFF" : "";
  const lines = text.slice(bom.length).split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  const before = lines.join("\n");
  edit(lines);
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  if (lines.join("\n") !== before) replaceFile(path, bom + lines.join(end) + end);
}

/** `provisional` is the row that the bootstrap would have written, before the number and goal were known. */
function addRoadmapRow(
  lines: string[],
  { number, slug, goal }: Phase,
  provisional: string | undefined,
): void {
  const row = roadmapRow(number, slug, goal);
  const cellsOf = (line: string): string[] => line.split("|").map((cell) => cell.trim().toLowerCase());
  const isPhaseRow = (line: string): boolean => /^\s*\|\s*\d+\s*\|/.test(line);
  if (provisional !== undefined && lines.includes(provisional)) lines[lines.indexOf(provisional)] = row;
  else if (
    !lines
      .filter(isPhaseRow)
      .some((line) => Number(cellsOf(line)[1]) === Number(number) && cellsOf(line)[2] === slug)
  ) {
    const last = lines.findLastIndex(isPhaseRow);
    if (last >= 0) lines.splice(last + 1, 0, row);
    else lines.push("", "| phase | slug | goal | status |", "|---|---|---|---|", row);
  }
}

function addCriteria(lines: string[], criteria: readonly string[]): void {
  const rows = lines.map((line) => /^\s*[-*]\s+R(\d+):(.*)$/i.exec(line)).filter((row) => row !== null);
  const known = new Set(rows.map(([, , text = ""]) => oneLine(text).toLowerCase()));
  let number = rows.reduce((highest, [, digits]) => Math.max(highest, Number(digits)), 0);
  for (const criterion of criteria.map(oneLine)) {
    if (known.size < known.add(criterion.toLowerCase()).size) lines.push(`- R${++number}: ${criterion}`);
  }
}

function setField(lines: string[], name: string, value: string): void {
  const at = lines.findIndex((line) => line.trimStart().toLowerCase().startsWith(`${name}:`));
  lines[at < 0 ? lines.length : at] = `${name}: ${oneLine(value)}`;
}

interface Phase {
  number: string;
  slug: string;
  goal: string;
}

export interface PhaseRecord {
  text: string;
  goal: string;
  criteria: string[];
  next_action: string;
  /** The phase's documents. `findings.md` holds `mark`, by which a repeated call knows its own folder. */
  documents: Record<string, string>;
  mark: string;
  provisionalRow: string | undefined;
}

/** Allots the next number, writes the phase's folder and brings the three files up to date. */
export function persistPhase(repo: string, record: PhaseRecord): Promise<string> {
  const [planning, slug] = [join(repo, PLANNING), slugOf(record.text)];
  return exclusively(planning, () => {
    const isOurs = (name: string): boolean =>
      name.normalize().endsWith(`-${slug}`) &&
      readIfPresent(join(planning, "phases", name, "findings.md"))?.includes(record.mark) === true;
    const skeleton = createSkeleton(repo, record.text);
    const name = phaseFolders(repo).find(isOurs) ?? `${nextNumber(repo)}-${slug}`;
    if (!createFolder(join(planning, "phases", name), record.documents) && !isOurs(name)) {
      throw new Error(`${join(planning, "phases", name)} is in the way. Move it, then retry.`);
    }
    const phase = { number: name.split("-")[0] as string, slug, goal: record.goal };
    const provisional = skeleton.created.includes("ROADMAP.md") ? skeleton.row : record.provisionalRow;
    editLines(join(planning, "ROADMAP.md"), (lines) => addRoadmapRow(lines, phase, provisional));
    editLines(join(planning, "REQUIREMENTS.md"), (lines) => addCriteria(lines, record.criteria));
    editLines(join(planning, "STATE.md"), (lines) => {
      setField(lines, "current", `phase ${name} / stage discuss`);
      setField(lines, "next", record.next_action);
    });
    return `${PLANNING}/phases/${name}`;
  });
}
