// The pieces that several views are made of.

import { h } from "./dom.js";
import * as format from "./format.js";
import { here, inReplay, split, to, withOptions } from "./links.js";

/** @import { AnyReply } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { MarkRow, Standing, TurnHead } from "./replies.js" */
/**
 * @typedef {object} View
 * @property {string} title
 * @property {Child} body
 * @property {boolean} [live] Whether it shows a running process, whose end changes no file.
 * @property {boolean} [follows] Whether a reader at its end stays there as it grows.
 */

/** @param {string} title @param {...Child} children @returns {Element} */
export function card(title, ...children) {
  return h(
    "section.card",
    { "data-key": title, "aria-label": title },
    h("h2", null, title),
    children,
  );
}

/** @param {string} text @param {string} [tone] @returns {Element} */
export function badge(text, tone = "faint") {
  return h(`span.badge.${tone}`, null, text);
}

/** @param {Standing} session @returns {Element} */
export function statusBadge(session) {
  if (session.crashed) return badge("crashed", "bad");
  if (session.live) return badge("live", "good.live");
  if (!session.status && session.summary) return badge("unfinished", "warn");
  return badge(
    format.words(session.status ?? "unknown"),
    session.status === "error" ? "bad" : "faint",
  );
}

/** @param {TurnHead} turn @returns {Element} */
export function outcomeBadge(turn) {
  const tones = { completed: "faint", goal_met: "faint", cancelled: "warn", unfinished: "warn" };
  const outcome = turn.outcome ?? "unfinished";
  return badge(
    format.words(outcome),
    Object.entries(tones).find(([key]) => key === outcome)?.[1] ?? "bad",
  );
}

/** What sets a turn apart from a person's prompt. @param {TurnHead} turn @returns {Child} */
export function turnMarks(turn) {
  const marks = [turn.history, turn.trigger].filter(
    (mark) => !["own", "prompt", "command"].includes(mark),
  );
  return marks.map((mark) => [badge(mark, "other"), " "]);
}

/** The tags of these marks, each a link to the sessions that carry it.
 * @param {MarkRow[] | undefined} marks @returns {Child} */
export function tagLinks(marks) {
  const tags = new Set(marks?.flatMap((mark) => mark.tags));
  return [...tags].map((tag) => [h("a.badge.other", { href: to("", { tag }) }, tag), " "]);
}

/** @param {string} fidelity @returns {Element} */
export function fidelityBadge(fidelity) {
  return badge(fidelity, fidelity === "exact" ? "good" : "warn");
}

/** A link named by an address's turn and call, and outside a session by its session too.
 * @param {string | null} address @param {"replay" | "call"} [shownAs] @returns {Child} */
export function addressLink(address, shownAs = "replay") {
  if (!address) return null;
  const { name, turn, call } = split(address);
  const part = turn && `turn ${turn}${call ? `, call ${call}` : ""}`;
  const text = format.dotted(!here().address && format.sessionName(name), part) || "session";
  const href = shownAs === "call" ? to(address) : inReplay(address);
  return h("a", { href, "data-stop": true }, text);
}

/** @param {[name: string, value: string][]} pairs @returns {Element} */
export function figures(pairs) {
  return h(
    "dl.figures",
    null,
    pairs.map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value))),
  );
}

/** @param {format.Spend} totals @returns {[string, string][]} */
export function spend(totals) {
  return [
    ["Cost", format.cost(totals)],
    ["Input", format.tokens(totals, "input_tokens")],
    ["Cached", format.tokens(totals, "cache_read_tokens")],
    ["Output", format.tokens(totals, "output_tokens")],
  ];
}

/** Links that set one option of this place.
 * @param {string} label @param {string} option @param {[value: string, name: string][]} choices The first is the default.
 * @returns {Element} */
export function switcher(label, option, choices) {
  const chosen = here().options[option] ?? choices[0][0];
  return h(
    "nav.switch",
    { "aria-label": label },
    choices.map(([value, name]) =>
      h(
        "a",
        { href: withOptions({ [option]: value }), "aria-current": value === chosen && "true" },
        name,
      ),
    ),
  );
}

/** A button for each list or text at or under `part` that the server cut.
 * @param {AnyReply} reply @param {string} part @param {boolean} [under] @returns {Child} */
export function rest(reply, part, under = false) {
  const cuts = reply.cuts.filter(
    (cut) => cut.part === part || (under && cut.part.startsWith(`${part}/`)),
  );
  return cuts.map((cut) =>
    h(
      "button.more",
      { type: "button", "data-source": reply.source, "data-part": cut.part },
      `Show more (${format.count(cut.offset)} of ${format.count(cut.total)} shown)`,
    ),
  );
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

/** What could not be read for any of these replies, folded to one line, and then by file.
 * @param {...AnyReply} replies @returns {Child} */
export function problems(...replies) {
  /** @type {Map<string, Set<string>>} */
  const files = new Map();
  for (const { path, line, message } of replies.flatMap((reply) => reply.problems)) {
    files.set(
      path,
      (files.get(path) ?? new Set()).add(`${line ? `line ${line}: ` : ""}${message}`),
    );
  }
  const count = [...files.values()].reduce((sum, lines) => sum + lines.size, 0);
  const isCut = replies.some((reply) => reply.cuts.some((cut) => cut.part === "/problems"));
  const summary = `${format.atLeast(format.counted(count, "problem"), isCut)} in reading ${format.counted(files.size, "file")}`;
  const items = [...files].map(([path, lines]) =>
    h(
      "li",
      null,
      h("code", null, path),
      [...lines].map((line) => h("div.faint", null, line)),
    ),
  );
  return (
    count > 0 &&
    h(
      "details.problems",
      { "data-key": "problems" },
      h("summary.warn", null, summary),
      h(
        "ul.plain",
        null,
        items,
        replies.map((reply) => rest(reply, "/problems")),
      ),
    )
  );
}

/** Links between the views of a workspace or a session.
 * @param {[view: string, name: string][]} views @param {(view: string) => string} href @returns {Element} */
export function tabs(views, href) {
  const chosen = here().options.view ?? "";
  return h(
    "nav.tabs",
    { "aria-label": "Views", "data-key": "tabs" },
    views.map(([view, name]) =>
      h("a", { href: href(view), "aria-current": view === chosen && "page" }, name),
    ),
  );
}

/** @param {string} address A session's. @returns {Element} */
export function sessionTabs(address) {
  return tabs(
    [
      ["", "Session"],
      ["tokens", "Tokens"],
      ["waste", "Waste"],
      ["tools", "Tools"],
      ["outcomes", "Outcomes"],
    ],
    (view) => to(address, { view }),
  );
}

/** Links to the previous and the next of `total` turns or calls.
 * @param {string} parent @param {number} number @param {number} total @returns {Element} */
export function neighbours(parent, number, total) {
  const { view, base, only } = here().options;
  /** @type {(other: number, rel: string, name: string) => Child} */
  const link = (other, rel, name) =>
    other >= 1 &&
    other <= total &&
    h("a", { href: to(`${parent}:${other}`, { view, base, only }), rel }, name);
  return h(
    "span.row.push",
    null,
    link(number - 1, "prev", "‹ Previous"),
    link(number + 1, "next", "Next ›"),
  );
}
