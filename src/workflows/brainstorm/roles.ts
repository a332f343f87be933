import type { Warning } from "../extend.js";

/** The nine roles and what each looks at, in the order that stands in for a ranking. */
export const ROLES: ReadonlyMap<string, string> = new Map([
  ["system-architect", "architecture, scale and integration"],
  ["product-manager", "strategy, roadmap and priorities"],
  ["ux-expert", "user research, information structure and journeys"],
  ["data-architect", "data models, storage and the movement of data"],
  ["test-strategist", "testing and quality"],
  ["subject-matter-expert", "domain rules and compliance"],
  ["product-owner", "backlog, stories and acceptance"],
  ["ui-designer", "visuals, mock-ups and the design system"],
  ["scrum-master", "process and impediments"],
]);

/** How many roles are offered beyond those that will be taken. */
const SPARE_ROLES = 2;

export interface RankedRole {
  role: string;
  reason: string;
}

export function roleName(given: string): string {
  return given
    .trim()
    .toLowerCase()
    .replace(/[\s_]+/g, "-");
}

/** Keeps, once each, the names that are among `known`, and warns of the rest. */
export function keepRoles(
  given: readonly string[],
  known: readonly string[],
): { roles: string[]; warnings: Warning[] } {
  const names = [...new Set(given.map(roleName))];
  const warnings = names
    .filter((name) => !known.includes(name))
    .map((name) => ({
      code: "UNKNOWN_ROLE",
      message: `"${name}" is not ${ROLES.has(name) ? "among the roles offered" : "a role"}, and was dropped.`,
    }));
  return { roles: names.filter((name) => known.includes(name)), warnings };
}

/** The roles to offer, best first. Those that the ranking left out follow in their standard order. */
export function shortlistOf(
  ranked: readonly RankedRole[],
  count: number,
): { offered: RankedRole[]; warnings: Warning[] } {
  const all = [...ROLES.keys()];
  const { roles, warnings } = keepRoles(
    ranked.map(({ role }) => role),
    all,
  );
  const offered = [...new Set([...roles, ...all])].slice(0, count + SPARE_ROLES).map((role) => ({
    role,
    reason: ranked.find((entry) => roleName(entry.role) === role)?.reason ?? (ROLES.get(role) as string),
  }));
  return { offered, warnings };
}
