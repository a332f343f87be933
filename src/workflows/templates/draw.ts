import { countOf } from "../../core/text.js";
import { oneLine } from "../markdown.js";
import { inOrder, predecessors } from "./dag.js";
import { isCheckpoint, requiredVariables, type Template, type TemplateNode, workNodes } from "./template.js";

export function describeNode(node: TemplateNode): string {
  if (isCheckpoint(node)) {
    return `${node.id} [checkpoint] ${node.auto_continue === false ? "pauses for you" : "automatic"}`;
  }
  const group = node.parallel_group == null ? "" : ` (parallel: ${node.parallel_group})`;
  return oneLine(`${node.id} [${node.type}] ${node.executor} ${node.args_template ?? ""}${group}`);
}

export function describeTotals(template: Template): string {
  const work = workNodes(template).length;
  const counts = `${countOf(work, "node")}, ${countOf(template.nodes.length - work, "checkpoint")}`;
  return `Required variables: ${requiredVariables(template).join(", ") || "none"}\n${counts}`;
}

/** A vertical chain. A node that does not simply follow the one above says what it waits for. */
export function drawTemplate(template: Template, mark: (node: TemplateNode) => string = () => ""): string {
  const blocks = inOrder(template).map((node, index, order) => {
    const before = predecessors(template, node.id).join(", ");
    const follows = before === (order[index - 1]?.id ?? "") ? "" : `after ${before || "nothing"}`;
    const notes = [isCheckpoint(node) ? node.description : node.name, follows].filter(Boolean) as string[];
    return [describeNode(node) + mark(node), ...notes.map((note) => `      ${oneLine(note)}`)].join("\n");
  });
  const title = `Template: ${oneLine(template.name ?? template.template_id)}`;
  return `${title}\n\n${blocks.join("\n  |\n")}\n\n${describeTotals(template)}`;
}
