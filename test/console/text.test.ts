import fc from "fast-check";
import { expect, test } from "vitest";
import { differenceOf } from "../../web/text/difference.js";
import { MAX_MARKDOWN_LENGTH, type Node, parseMarkdown, textOf, wording } from "../../web/text/markdown.js";
import { visible } from "../../web/text/visible.js";

const PIECES = [
  ...'# |> |- |1. |07) |```|~~~|`|**|_|~~|[|](|)|![|]: |<|>|\\|&amp;|&#106;|---|===|    |\n|\n|\n\n|\r\n| |"'.split(
    "|",
  ),
  ..."| |-|-| word é 日本 42 https://a.test/b%20c javascript:x mailto:a@b.test <!-- --> <b> \u202e \0".split(
    " ",
  ),
];
const markdown = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 40, size: "max" })
  .map((pieces) => pieces.join(""));

const elementsOf = (nodes: Node[]) =>
  nodes.flatMap((node) => (typeof node === "string" ? [] : [node, ...elementsOf(node.children)]));
const tagsOf = (text: string) =>
  elementsOf(parseMarkdown(text)).map(({ tag, attributes }) => (tag === "div" ? attributes.class : tag));

test("Markdown keeps every letter and digit in order, and yields only harmless elements", () => {
  fc.assert(
    fc.property(markdown, (text) => {
      const nodes = parseMarkdown(text);
      expect(wording(textOf(nodes))).toBe(wording(visible(text)));
      for (const { tag, attributes } of elementsOf(nodes)) {
        expect(tag).toMatch(
          /^(p|div|span|a|blockquote|[uo]l|li|t(able|head|body|r|h|d)|em|strong|s|code|pre|small|br|hr)$/,
        );
        expect(attributes.href ?? "https://").toMatch(/^(https?:\/\/|mailto:)/i);
        for (const name of Object.keys(attributes))
          expect(name).toMatch(/^(class|role|aria-level|value|tabindex|href|target|rel)$/);
      }
    }),
    { seed: 8, numRuns: 3000 },
  );
});

test("everyday Markdown is rendered, the same with a BOM and CRLF", () => {
  const text =
    "# A\n\n1. b\n1. *c*\n   - `d`\n\n> [e](https://a.test/é?x=1&y=2) https://b.test\n\n| f |\n|--:|\n| g |\n\n```ts\nh\n```\n";
  expect(tagsOf(text).join(" ")).toBe(
    "h1 ol li li em ul li code blockquote p span a a scrolls table thead tr th tbody tr td pre small code",
  );
  expect(parseMarkdown(`\ufeff${text.replaceAll("\n", "\r\n")}`)).toEqual(parseMarkdown(text));
});

test("a list keeps the numbers that its author wrote", () => {
  const items = elementsOf(parseMarkdown("1. a\n1. b\n7. c")).filter(({ tag }) => tag === "li");
  expect(items.map(({ attributes }) => attributes.value)).toEqual(["1", "1", "7"]);
});

test("text that is too long, too deep or too wide is shown as written", () => {
  for (const text of [
    "*a* ".repeat(MAX_MARKDOWN_LENGTH / 4 + 1),
    `${">".repeat(5000)} deep`,
    `${"a|".repeat(200)}\n${"-|".repeat(200)}\n${"b\n".repeat(200)}\n`.repeat(100),
    `${"*a ".repeat(9000)}${"b* ".repeat(9000)}`,
  ]) {
    expect(tagsOf(text)).toEqual(["as-written"]);
  }
});

test("emoji and joining scripts are left alone, and what could smuggle text is spelt out", () => {
  for (const text of ["👩‍💻 ❤️‍🔥 1️⃣", "می‌خواهم", "a\tb\r\n"]) expect(visible(text)).toBe(text);
  expect(visible("a\u200bb\ufe01\ufe02\x1b")).toBe("a⟨U+200B⟩b⟨U+FE01⟩⟨U+FE02⟩⟨U+001B⟩");
});

test("a difference holds each changed line, and gives up on drafts with too many", () => {
  const told = (before: string, after: string) =>
    differenceOf(before, after)
      ?.flat()
      .map(({ change, parts }) => `${change} ${parts.map(({ text }) => text).join("")}`);
  expect(told("a\nb c\n", "a\r\nb d\r\ne")).toEqual(["same a", "removed b c", "added b d", "added e"]);
  expect(told("a", "\ufeffa\n")).toEqual([]);
  expect(told("a\n".repeat(3000), "b\n".repeat(3000))).toBeUndefined();
});
