import { padded } from "../names.js";
import { inOrder, nodeById } from "../templates/dag.js";
import { findExecutor } from "../templates/executors.js";
import { type Dag, isCheckpoint, type TemplateEdge, type TemplateNode } from "../templates/template.js";

const SAVED_FIELDS = ["session_id", "artifacts", "output_path"];
const WORTH_SAVING = ["plan", "spec", "specification", "analysis", "review-findings"];
const FOR_THE_USER = ["plan", "spec", "specification", "roadmap"];

function checkpoint(id: string, description: string, auto_continue: boolean): TemplateNode {
  return {
    id,
    name: "Checkpoint",
    type: "checkpoint",
    description,
    auto_continue,
    save_fields: SAVED_FIELDS,
  };
}

export function requestedCheckpoint(id: string, words: string): TemplateNode {
  return checkpoint(id, `You asked for it: ${words}`, false);
}

function isPlanner(node: TemplateNode): boolean {
  return findExecutor(node.executor)?.profile === "planner";
}

/** Why an edge gets a checkpoint, if it does. */
function reasonFor(source: TemplateNode, target: TemplateNode): string | undefined {
  const output = (source.output_ports ?? findExecutor(source.executor)?.output_ports)?.find((port) =>
    WORTH_SAVING.includes(port),
  );
  if (output) return `Keeps the ${output} of ${source.id}`;
  if (target.executor?.includes("execute")) return `${target.id} changes code`;
  if (target.type === "agent") return `${target.id} starts an agent`;
  if (isPlanner(target)) return `${target.id} plans`;
  return source.executor?.includes("test") ? `Keeps the test results of ${source.id}` : undefined;
}

function pausesBefore(target: TemplateNode): boolean {
  const yieldsPlan = isPlanner(target) || target.output_ports?.some((port) => FOR_THE_USER.includes(port));
  return yieldsPlan === true || target.run_in_background === true;
}

export function freeId(nodes: readonly TemplateNode[], prefix: string, digits: number): string {
  const numbers = nodes.map(({ id }) => Number(id.startsWith(prefix) && id.slice(prefix.length)) || 0);
  return prefix + padded(Math.max(0, ...numbers) + 1, digits);
}

/** Puts a checkpoint on each edge between work nodes that calls for one. Doing it again adds none. */
export function injectCheckpoints<Graph extends Dag>(
  dag: Graph,
  isDue: (edge: TemplateEdge) => boolean = () => true,
): Graph {
  const nodes = [...dag.nodes];
  const edges = dag.edges.flatMap((edge) => {
    const [source, target] = [nodeById(dag, edge.from), nodeById(dag, edge.to)] as [
      TemplateNode,
      TemplateNode,
    ];
    const reason =
      isCheckpoint(source) || isCheckpoint(target) || !isDue(edge) ? undefined : reasonFor(source, target);
    if (reason === undefined) return [edge];
    const id = freeId(nodes, "CP-", 2);
    nodes.push({ ...checkpoint(id, reason, !pausesBefore(target)), injected: true });
    return [
      { ...edge, to: id },
      { from: id, to: edge.to },
    ];
  });
  return { ...dag, nodes: inOrder({ nodes, edges }), edges };
}

/** Numbers the checkpoints from the top down. */
export function renumberCheckpoints({ nodes, edges }: Dag): Dag {
  const ids = new Map(nodes.filter(isCheckpoint).map(({ id }, index) => [id, `CP-${padded(index + 1, 2)}`]));
  const renamed = (id: string): string => ids.get(id) ?? id;
  return {
    nodes: nodes.map((node) => ({ ...node, id: renamed(node.id) })),
    edges: edges.map(({ from, to }) => ({ from: renamed(from), to: renamed(to) })),
  };
}
