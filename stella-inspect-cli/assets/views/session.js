// A session: its context call by call, its findings, turns and residue.

import { get } from "../api.js";
import { barChart } from "../charts.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { scope, split, to } from "../links.js";
import * as parts from "../parts.js";
import { residue } from "./residue.js";

/** @typedef {import("../api.js").Reply} Reply */
/** @typedef {import("../dom.js").Child} Child */
/** @typedef {import("../parts.js").Row} Row */

/** @param {import("../links.js").Place} place @returns {Promise<import("../parts.js").View>} */
export async function sessionView(place) {
  const target = { ...scope(place), target: place.address };
  const [session, timeline, cache, digest, commits] = await Promise.all([
    get("session", { ...target, limit: place.options.limit }),
    get("timeline", target),
    get("cache", { ...target, limit: 0 }),
    get("digest", target),
    get("commits", target),
  ]);
  if (!session.found) return parts.absent(session);
  const { totals } = session;
  const head = h("div", null,
    h("h1", null, session.title || session.id),
    h("div.row", null, parts.statusBadge(session), parts.badge(session.agent),
      h("span.faint", null, format.dotted(session.workspace, session.branch, format.time(session.started_at_ms))),
      session.forked_from && h("a", { href: to(session.forked_from) }, "forked from an earlier session")),
    parts.figures([
      ...parts.spend(totals),
      ["Turns", format.count(totals.turns)],
      ["Calls", format.count(totals.calls)],
      ["Tool calls", format.count(totals.tool_calls)],
      ["Tool errors", format.count(totals.tool_errors)],
    ]));
  return {
    title: session.title || session.id,
    live: session.live,
    body: [
      head,
      contextChart(timeline, cache),
      parts.card("Turns", turns(session)),
      h("div.pair", { "data-key": "after" }, findings(digest), residue(session, commits)),
      parts.problems(session, cache, digest, commits),
    ],
  };
}

/** @param {Reply} timeline @param {Reply} cache @returns {Child} */
function contextChart(timeline, cache) {
  /** @type {Map<string, Row>} */
  const misses = new Map(cache.rows.map((/** @type {Row} */ miss) => [miss.address, miss]));
  /** @type {Row[]} */
  const points = timeline.rows;
  if (points.length === 0) return null;
  const bars = points.map((point) => {
    const [{ turn, call }, miss] = [split(point.address), misses.get(point.address)];
    return {
      value: point.input_tokens,
      within: point.cache_read_tokens,
      aside: !point.main,
      compaction: point.compacted,
      miss: Boolean(miss),
      href: to(point.address),
      label: format.dotted(
        `Turn ${turn}, call ${call}`,
        `${format.count(point.input_tokens)} in, ${format.count(point.cache_read_tokens)} cached`,
        point.compacted && "after a compaction",
        miss && `cache miss: ${format.words(miss.cause)}, ${format.count(miss.lost_tokens)} tokens lost`),
    };
  });
  /** @type {(point: Row) => string} */
  const end = (point) => `turn ${split(point.address).turn}`;
  const keys = [["whole", "not cached"], ["within", "read from the cache"], ["miss", "cache miss"], ["compaction", "compaction"]];
  return parts.card("Context by call",
    barChart("Context size by call", bars, format.compact, [end(points[0]), end(points[points.length - 1])]),
    h("p.row", null, keys.map(([kind, name]) => h(`span.key.${kind}`, null, name)),
      h("span.small", null, "Faint bars are sub-agents and summarisers. A bar opens what changed at that call.")),
    parts.rest(timeline, "/rows"));
}

/** @param {Reply} session @returns {Child} */
function turns(session) {
  /** @type {(cell: (row: Row) => Child) => (row: Row) => Child} */
  const own = (cell) => (row) => row.history !== "inherited" && cell(row);
  return [
    parts.more(session.omitted, "earlier turn", session.turns.length),
    parts.table(session.turns, (row) => row.address, [
      ["#", "number.faint", (row) => row.turn],
      ["Prompt", "prose", (row) => [parts.turnMarks(row),
        h("a", { href: to(row.address), "data-stop": true }, row.prompt || row.notification || `Turn ${row.turn}`)]],
      ["Outcome", "", parts.outcomeBadge],
      ["Started", "wide.faint", (row) => format.time(row.started_at)],
      ["Calls", "number.wide", own((row) => format.count(row.calls))],
      ["Tools", "number.wide", own((row) => format.count(row.tool_calls))],
      ["Input", "number.wide", own((row) => format.compact(row.input_tokens))],
      ["Cost", "number", own(format.cost)],
    ]) || h("p.faint", null, "It has no turns."),
    parts.rest(session, "/turns"),
  ];
}

/** @param {Reply} digest @returns {Child} */
function findings(digest) {
  const items = digest.findings.map((/** @type {Row} */ finding) =>
    h("li", null, parts.badge(format.words(finding.kind), "warn"), " ", parts.addressLink(finding.address), " ", finding.message));
  return parts.card("Findings",
    items.length > 0 ? h("ul.plain", null, items) : h("p.faint", null, "Nothing stands out in the records."),
    parts.rest(digest, "/findings"));
}
