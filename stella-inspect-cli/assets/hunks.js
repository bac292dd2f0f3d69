// A diff, with line numbers and changed words picked out, and long runs folded.

import { h } from "./dom.js";
import * as format from "./format.js";

/** @import { Child } from "./dom.js" */
/** @import { Hunk, HunkLine } from "./replies.js" */
/** @typedef {{line: HunkLine, old: number | false, fresh: number | false}} Numbered */

/** @type {Record<string, string>} */
const SIGILS = { equal: "", add: "+", remove: "−" };
/** @type {Record<string, string>} */
const WORD_TAGS = { equal: "span", add: "ins", remove: "del" };
/** A run with more changed lines than `most` shows only its first. What came in matters more. */
const RUNS = {
  remove: { most: 20, first: 3, noun: "more removed line" },
  add: { most: 200, first: 100, noun: "more added line" },
};

/** @param {Hunk[]} hunks @returns {Child} */
export function showHunks(hunks) {
  const shown = hunks.map((hunk) => {
    let [old, fresh] = [hunk.old_start, hunk.new_start];
    const lines = hunk.lines.map((line) => ({
      line,
      old: line.op !== "add" && old++,
      fresh: line.op !== "remove" && fresh++,
    }));
    const head = `@@ −${hunk.old_start},${hunk.old_count} +${hunk.new_start},${hunk.new_count} @@`;
    return [h("div.head", null, head), runsOf(lines).map(run)];
  });
  return hunks.length > 0 && h("div.hunks", null, shown);
}

/** Splits where removing turns to adding or back. An unchanged line, such as a blank one that
 * happens to be on both sides, does not end a run. @param {Numbered[]} lines @returns {Numbered[][]} */
function runsOf(lines) {
  /** @type {Numbered[][]} */
  const runs = [[]];
  let op = "equal";
  for (const numbered of lines) {
    if (![op, "equal"].includes(numbered.line.op)) {
      op = numbered.line.op;
      runs.push([]);
    }
    runs[runs.length - 1].push(numbered);
  }
  return runs;
}

/** @param {Numbered[]} lines @returns {Child} */
function run(lines) {
  const op = lines[0]?.line.op === "add" ? "add" : "remove";
  const { most, first, noun } = RUNS[op];
  /** @type {(each: Numbered) => boolean} */
  const isChanged = (each) => each.line.op === op;
  if (lines.filter(isChanged).length <= most) return lines.map(row);
  const end = lines.findLastIndex(isChanged) + 1;
  const folded = lines.slice(first, end);
  // One text, since it can have a hundred thousand lines.
  const whole = folded.map(({ line }) => `${SIGILS[line.op] || " "} ${line.text}`).join("\n");
  const summary = h("summary", null, format.counted(folded.filter(isChanged).length, noun));
  return [
    lines.slice(0, first).map(row),
    h(`details.run.${op}`, null, summary, h("pre", null, whole)),
    lines.slice(end).map(row),
  ];
}

/** @param {Numbered} numbered @returns {Element} */
export function row({ line, old, fresh }) {
  const words = line.words?.map((word) => h(WORD_TAGS[word.op], null, word.text));
  const end = line.no_newline && h("span.faint", null, " (no newline at the end)");
  const cells = [old, fresh, SIGILS[line.op], [words ?? line.text, end]];
  return h(
    `div.line.${line.op}`,
    null,
    cells.map((cell) => h("span", null, cell)),
  );
}
