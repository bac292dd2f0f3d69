// The pieces that several views are made of.

import { h } from "./dom.js";
import * as format from "./format.js";
import { here, inReplay, split, to, withOptions } from "./links.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./api.js").Reply} Reply */
/** @typedef {Record<string, any>} Row One item of a reply's list. */
/** @typedef {[title: string, classes: string, cell: (row: Row) => Child]} Column */
/**
 * @typedef {object} View
 * @property {string} title
 * @property {Child} body
 * @property {boolean} [live] Whether it shows a running process, whose end changes no file.
 */

/** @param {string} title @param {...Child} children @returns {Element} */
export function card(title, ...children) {
  return h("section.card", { "data-key": title, "aria-label": title }, h("h2", null, title), children);
}

/** @param {string} text @param {string} [tone] @returns {Element} */
export function badge(text, tone = "faint") {
  return h(`span.badge.${tone}`, null, text);
}

/** @param {Row} session @returns {Element} */
export function statusBadge(session) {
  if (session.crashed) return badge("crashed", "bad");
  if (session.live) return badge("live", "good");
  return badge(format.words(session.status ?? "unknown"), session.status === "error" ? "bad" : "faint");
}

/** @param {Row} turn @returns {Element} */
export function outcomeBadge(turn) {
  const tones = { completed: "faint", goal_met: "faint", cancelled: "warn", unfinished: "warn" };
  const outcome = turn.outcome ?? "unfinished";
  return badge(format.words(outcome), Object.entries(tones).find(([key]) => key === outcome)?.[1] ?? "bad");
}

/** What sets a turn apart from a person's prompt. @param {Row} turn @returns {Child} */
export function turnMarks(turn) {
  const marks = [turn.history, turn.trigger].filter((mark) => !["own", "prompt", "command"].includes(mark));
  return marks.map((mark) => [badge(mark, "other"), " "]);
}

/** @param {string} fidelity @returns {Element} */
export function fidelityBadge(fidelity) {
  return badge(fidelity, fidelity === "exact" ? "good" : "warn");
}

/** A link to where an address is in its replay, named by its turn and call. @param {string | null} address @returns {Child} */
export function addressLink(address) {
  if (!address) return null;
  const { turn, call } = split(address);
  const name = turn ? `turn ${turn}${call ? `, call ${call}` : ""}` : "session";
  return h("a", { href: inReplay(address), "data-stop": true }, name);
}

/** @param {[name: string, value: string][]} pairs @returns {Element} */
export function figures(pairs) {
  return h("dl.figures", null, pairs.map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value))));
}

/** @param {Row} totals @returns {[string, string][]} */
export function spend(totals) {
  return [
    ["Cost", format.cost(totals)],
    ["Input", format.compact(totals.input_tokens)],
    ["Cached", format.compact(totals.cache_read_tokens)],
    ["Output", format.compact(totals.output_tokens)],
  ];
}

/** @param {Row[]} rows @param {(row: Row) => string} key @param {Column[]} columns @returns {Child} */
export function table(rows, key, columns) {
  const head = columns.map(([title, classes]) => h(`th.${classes}`, { scope: "col" }, title));
  const body = rows.map((row) =>
    h("tr", { "data-key": key(row) }, columns.map(([, classes, cell]) => h(`td.${classes}`, null, cell(row)))));
  return rows.length > 0 && h("div.scroll", null, h("table", null, h("thead", null, h("tr", null, head)), h("tbody", null, body)));
}

/** Links that set one option of this place.
 * @param {string} label @param {string} option @param {[value: string, name: string][]} choices The first is the default.
 * @returns {Element} */
export function switcher(label, option, choices) {
  const chosen = here().options[option] ?? choices[0][0];
  return h("nav.switch", { "aria-label": label }, choices.map(([value, name]) =>
    h("a", { href: withOptions({ [option]: value }), "aria-current": value === chosen && "true" }, name)));
}

/** A button for each list or text at or under `part` that the server cut.
 * @param {Reply} reply @param {string} part @param {boolean} [under] @returns {Child} */
export function rest(reply, part, under = false) {
  const cuts = reply.cuts.filter((cut) => cut.part === part || (under && cut.part.startsWith(`${part}/`)));
  return cuts.map((cut) => h("button.more", { type: "button", "data-source": reply.source, "data-part": cut.part },
    `Show more (${format.count(cut.offset)} of ${format.count(cut.total)} shown)`));
}

/** Says how many rows a limit left out, with a link that raises it.
 * @param {number} omitted @param {string} noun @param {number} shown @returns {Child} */
export function more(omitted, noun, shown) {
  const link = h("a", { href: withOptions({ limit: shown * 2 }) }, "show more");
  return omitted > 0 && h("p.faint", null, `${format.counted(omitted, noun)} not shown: `, link);
}

/** @param {string[] | undefined} sentences @returns {Child} */
export function notes(sentences) {
  return sentences?.map((sentence) => h("p.faint", null, sentence));
}

/** What could not be read for any of these replies. @param {...Reply} replies @returns {Child} */
export function problems(...replies) {
  const lines = new Set(replies.flatMap((reply) => reply.problems).map((problem) =>
    `${problem.path}${problem.line ? `:${problem.line}` : ""}: ${problem.message}`));
  return lines.size > 0 && card("Could not be read", h("ul.plain.warn", null, [...lines].map((line) => h("li", null, line))));
}

/** The view of something that the records do not hold. @param {Reply} reply @returns {View} */
export function absent(reply) {
  return { title: "Not found", body: card("Not found", h("p", null, reply.note), notes(reply.hints)) };
}

/** Links to the previous and the next of `total` turns or calls.
 * @param {string} parent @param {number} number @param {number} total @returns {Element} */
export function neighbours(parent, number, total) {
  const { view, base, only } = here().options;
  /** @type {(other: number, rel: string, name: string) => Child} */
  const link = (other, rel, name) =>
    other >= 1 && other <= total && h("a", { href: to(`${parent}:${other}`, { view, base, only }), rel }, name);
  return h("span.row.push", null, link(number - 1, "prev", "‹ Previous"), link(number + 1, "next", "Next ›"));
}
