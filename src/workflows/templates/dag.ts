import { type Dag, isCheckpoint, type TemplateNode } from "./template.js";

export function nodeById({ nodes }: Pick<Dag, "nodes">, id: string): TemplateNode | undefined {
  return nodes.find((node) => node.id === id);
}

export function predecessors({ edges }: Dag, id: string): string[] {
  return edges.filter(({ to }) => to === id).map(({ from }) => from);
}

export function successors({ edges }: Dag, id: string): string[] {
  return edges.filter(({ from }) => from === id).map(({ to }) => to);
}

/** Every node from which a path leads to this one. */
export function ancestors(dag: Dag, id: string): Set<string> {
  const found = new Set(predecessors(dag, id));
  for (const each of found) for (const earlier of predecessors(dag, each)) found.add(earlier);
  return found;
}

/** The nearest work node on each way into this one, looking through checkpoints. */
export function workBefore(dag: Dag, id: string): TemplateNode[] {
  const found = new Set(predecessors(dag, id));
  for (const each of found) {
    if (isCheckpoint(nodeById(dag, each) as TemplateNode))
      for (const earlier of predecessors(dag, each)) found.add(earlier);
  }
  return dag.nodes.filter((node) => found.has(node.id) && !isCheckpoint(node));
}

/** The nodes by depth, each layer in file order. Those in or behind a cycle are left out. */
export function layersOf(dag: Dag): TemplateNode[][] {
  const layers: TemplateNode[][] = [];
  let { nodes, edges } = dag;
  for (;;) {
    const waiting = new Set(edges.map(({ to }) => to));
    const layer = nodes.filter(({ id }) => !waiting.has(id));
    if (layer.length === 0) return layers;
    layers.push(layer);
    nodes = nodes.filter(({ id }) => waiting.has(id));
    edges = edges.filter(({ from }) => waiting.has(from));
  }
}

/** Every node, each after all that lead to it as far as a cycle allows. */
export function inOrder(dag: Dag): TemplateNode[] {
  return [...new Set([...layersOf(dag).flat(), ...dag.nodes])];
}

/** A cycle as `A -> B -> A`, if there is one. */
export function findCycle(dag: Dag): string | undefined {
  const free = new Set(layersOf(dag).flatMap((layer) => layer.map(({ id }) => id)));
  const trail: string[] = [];
  let id = dag.nodes.find((node) => !free.has(node.id))?.id;
  while (id !== undefined && !trail.includes(id)) {
    trail.unshift(id);
    id = predecessors(dag, id).find((from) => !free.has(from));
  }
  return id && [id, ...trail.slice(0, trail.indexOf(id) + 1)].join(" -> ");
}

/** The nodes that neither an edge nor a parallel group ties to another. */
export function orphansOf({ nodes, edges }: Dag): string[] {
  const linked = new Set(edges.flatMap(({ from, to }) => [from, to]));
  const isGrouped = (node: TemplateNode): boolean =>
    node.parallel_group != null &&
    nodes.some((other) => other !== node && other.parallel_group === node.parallel_group);
  return nodes.length === 1
    ? []
    : nodes.filter((node) => !linked.has(node.id) && !isGrouped(node)).map(({ id }) => id);
}
