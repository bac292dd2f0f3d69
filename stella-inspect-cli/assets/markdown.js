// Markdown, from the server's tree of it. The tree holds only text and its shape.

import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { Shown } from "./replies.js" */
/** @typedef {NonNullable<Shown["blocks"]>[number]} Block */
/** @typedef {NonNullable<Block["spans"]>[number]} Span */

/** @param {Block[]} blocks @returns {Element} */
export function markdown(blocks) {
  return h("div.markdown", null, blocks.map(block));
}

/** @param {Block} each @returns {Child} */
function block(each) {
  switch (each.type) {
    case "paragraph":
      return h("p", null, each.spans.map(span));
    case "heading":
      return h(each.level <= 2 ? "h4" : "h5", null, each.spans.map(span));
    case "code":
      return h("pre", { "data-language": each.language || null }, h("code", null, each.text));
    case "quote":
      return h("blockquote", null, each.blocks.map(block));
    case "list": {
      const items = each.items.map((item) => h("li", null, item.map(block)));
      return h(each.start === null ? "ul" : "ol", { start: each.start }, items);
    }
    case "table":
      return h("div.scroll", null, h("table", null, each.rows.map(row)));
    case "rule":
      return h("hr");
  }
}

/** @param {Span[][]} cells @param {number} index @returns {Element} */
function row(cells, index) {
  const shown = cells.map((cell) => h(index === 0 ? "th" : "td", null, cell.map(span)));
  return h("tr", null, shown);
}

/** @param {Span} each @returns {Child} */
function span({ text, code, struck, emphasis, strong }) {
  const tags = [code && "code", struck && "s", emphasis && "em", strong && "strong"];
  return tags.reduce(
    (inner, tag) => (tag ? h(tag, null, inner) : inner),
    /** @type {Child} */ (text),
  );
}
