// A diff, with line numbers and changed words picked out.

import { h } from "./dom.js";
import { rest } from "./parts.js";

/** @typedef {"equal" | "add" | "remove"} Op */
/** @typedef {{op: Op, text: string, no_newline?: boolean, words?: {op: Op, text: string}[]}} Line */
/** @typedef {{old_start: number, old_count: number, new_start: number, new_count: number, lines: Line[]}} Hunk */

const SIGILS = { equal: "", add: "+", remove: "−" };
const WORD_TAGS = { equal: "span", add: "ins", remove: "del" };

/**
 * @param {import("./api.js").Reply} reply
 * @param {string} part Where in the reply the hunks are.
 * @param {Hunk[]} hunks
 * @returns {import("./dom.js").Child}
 */
export function showHunks(reply, part, hunks) {
  return hunks.length > 0 && h("div.hunks", null, hunks.map((hunk, index) => {
    let [old, fresh] = [hunk.old_start, hunk.new_start];
    const lines = hunk.lines.map((line) => h(`div.line.${line.op}`, null,
      h("span", null, line.op !== "add" && old++),
      h("span", null, line.op !== "remove" && fresh++),
      h("span", null, SIGILS[line.op]),
      h("span", null, text(line), line.no_newline && h("span.faint", null, " (no newline at the end)"))));
    const head = `@@ −${hunk.old_start},${hunk.old_count} +${hunk.new_start},${hunk.new_count} @@`;
    return [h("div.head", null, head), lines, rest(reply, `${part}/${index}`, true)];
  }), rest(reply, part));
}

/** A line by its words, unless the server cut some of them.
 * @param {Line} line @returns {import("./dom.js").Child} */
function text(line) {
  if (line.words?.map((word) => word.text).join("") !== line.text) return line.text;
  return line.words.map((word) => h(WORD_TAGS[word.op], null, word.text));
}
