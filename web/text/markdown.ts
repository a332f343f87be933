import MarkdownIt, { type Token } from "markdown-it";
import { visible } from "./visible.js";

/** Longer text is shown as it was written, which stays quick at any size. */
export const MAX_MARKDOWN_LENGTH = 200_000;

/** The parser bounds how deep blocks nest, but not emphasis. */
const MAX_DEPTH = 20;

/** All that an agent's text can become. No tag or attribute comes from the text but a link's address. */
export interface Element {
  tag: string;
  attributes: Record<string, string>;
  children: Node[];
}
export type Node = Element | string;

const CONTAINERS = new Set("p blockquote ul ol li table thead tbody tr th td em strong s".split(" "));
const SAFE_ADDRESS = /^(https?:\/\/|mailto:)/i;

// A reference definition or an entity would be text that the page does not show as it was written.
const parser = new MarkdownIt({ html: false, linkify: true }).disable(["reference", "entity"]);
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
parser.normalizeLink = parser.normalizeLinkText = (address) => address;
parser.validateLink = () => true;
// Short rows of a wide table are padded, so a few lines can ask for a million cells.
parser.block.ruler.before("table", "budget", (state) => {
  if (!isOverBudget(state.tokens, state.src)) return false;
  state.line = state.lineMax;
  return true;
});

function isOverBudget(tokens: readonly Token[], source: string): boolean {
  return tokens.length > 2 * source.length + 100;
}

/**
 * Markdown as a tree that hides nothing, since a person signs for all that an agent will read.
 * A block that would lose a letter or digit, as a table's surplus cell does, stays as written.
 */
export function parseMarkdown(given: string): Node[] {
  const source = visible(given).replace(/\r\n?/g, "\n");
  if (source.length > MAX_MARKDOWN_LENGTH) return [asWritten(source)];
  const lines = source.split("\n");
  const tokens = parser.parse(source, {});
  if (isOverBudget(tokens, source)) return [asWritten(source)];
  const starts = tokens.flatMap(({ level, nesting }, index) => (level === 0 && nesting >= 0 ? index : []));
  return starts.flatMap((start, index) => {
    const end = starts[index + 1];
    const from = index === 0 ? 0 : tokens[start]?.map?.[0];
    const written = lines.slice(from, end === undefined ? undefined : tokens[end]?.map?.[0]).join("\n");
    const block = tokens.slice(start, end);
    const tooDeep = block.some(({ children }) => children?.some(({ level }) => level > MAX_DEPTH));
    const nodes = tooDeep ? [] : treeOf(block);
    return !tooDeep && wording(textOf(nodes)) === wording(written) ? nodes : asWritten(written.trimEnd());
  });
}

/** All that a reader sees of a tree, the numbers of a list included. */
export function textOf(nodes: readonly Node[]): string {
  return nodes
    .map((node) => (typeof node === "string" ? node : (node.attributes.value ?? "") + textOf(node.children)))
    .join("");
}

export function wording(text: string): string {
  return text.replace(/[^\p{L}\p{N}]+/gu, "");
}

function element(tag: string, children: Node[] = [], attributes: Record<string, string> = {}): Element {
  return { tag, attributes, children };
}

function asWritten(text: string): Element {
  return element("div", [text], { class: "as-written" });
}

function treeOf(tokens: readonly Token[]): Node[] {
  const top: Node[] = [];
  const open: { token: Token; children: Node[] }[] = [];
  for (const token of tokens) {
    if (token.nesting > 0) open.push({ token, children: [] });
    else {
      const closed = token.nesting < 0 ? open.pop() : undefined;
      const siblings = open.at(-1)?.children ?? top;
      for (const node of closed ? container(closed.token, closed.children) : leaf(token)) siblings.push(node);
    }
  }
  return top;
}

function container(token: Token, children: Node[]): Node[] {
  const { tag, hidden, info } = token;
  if (tag === "a") return linkTo(token, "href", children);
  // The page's own headings stay above an agent's.
  if (/^h\d$/.test(tag))
    return [element("div", children, { class: tag, role: "heading", "aria-level": "3" })];
  if (hidden || !CONTAINERS.has(tag)) return children;
  if (tag === "table") return [scrolling("div", [element(tag, children)])];
  if (tag === "li" && info) return [element(tag, children, { value: String(Number(info)) })];
  const alignment = /center|right/.exec(String(token.attrGet("style")))?.[0];
  return [element(tag, children, alignment ? { class: alignment } : {})];
}

function leaf(token: Token): Node[] {
  const { type, content, info, children } = token;
  switch (type) {
    case "inline":
      return treeOf(children ?? []);
    case "image":
      return [element("span", linkTo(token, "src", [content]), { class: "image" })];
    case "code_inline":
      return [element("code", [content])];
    case "fence":
    case "code_block":
      return [scrolling("pre", [...(info ? [element("small", [info])] : []), element("code", [content])])];
    case "softbreak":
      return ["\n"];
    case "hardbreak":
    case "hr":
      return [element(token.tag)];
    default:
      return [content];
  }
}

/** The keyboard must reach whatever scrolls. */
function scrolling(tag: string, children: Node[]): Element {
  return element(tag, children, { class: "scrolls", tabindex: "0" });
}

/** The address stands beside its text, and is a link only if it leads to the web or to mail. */
function linkTo(token: Token, attribute: string, label: Node[]): Node[] {
  const address = String(token.attrGet(attribute) ?? "");
  const anchor = (children: Node[]): Node[] =>
    SAFE_ADDRESS.test(address)
      ? [element("a", children, { href: address, target: "_blank", rel: "noopener noreferrer" })]
      : children;
  if (token.info === "auto") return anchor(label);
  const title = token.attrGet("title");
  return [
    ...label,
    element("span", [" (", ...anchor([address]), title ? ` ${title})` : ")"], { class: "address" }),
  ];
}
