// A workspace: its sessions or the hits of a search, cost by day, and the tools.

import { get } from "../api.js";
import { barChart } from "../charts.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { inReplay, scope, to, withOptions } from "../links.js";
import { card, figures, more, notes, problems, rest, spend, statusBadge } from "../parts.js";
import { table } from "../table.js";

/** @typedef {import("../api.js").Reply} Reply */
/** @typedef {import("../dom.js").Child} Child */
/** @typedef {import("../parts.js").Row} Row */

const DAY_MS = 86_400_000;
const FEWEST_DAYS = 30;
const MOST_DAYS = 90;

/** @param {import("../links.js").Place} place @param {string} name @param {string[]} agents
 * @returns {Promise<import("../parts.js").View>} */
export async function workspaceView(place, name, agents) {
  const { q, agent, since, until, live, limit } = place.options;
  const filter = { ...scope(place), agent, since, until };
  const [list, usage, tools] = await Promise.all([
    q ? get("search", { ...filter, text: q, limit }) : get("sessions", { ...filter, live, limit }),
    get("usage", { ...filter, by: "day", limit: 0 }),
    get("tools", { ...filter, limit: 0 }),
  ]);
  const totals = usage.totals ?? {};
  return {
    title: name,
    live: list.sessions?.some((/** @type {Row} */ session) => session.live),
    body: [
      h(
        "div",
        null,
        h("h1", null, name),
        figures([...spend(totals), ["Calls", format.count(totals.calls)]]),
      ),
      card("Cost by day", days(usage)),
      card(
        "Sessions",
        filters(place.options, agents),
        q ? hits(list) : sessions(list, place.workspace === "all"),
        notes(list.hints),
      ),
      card("Tools", leaderboard(tools)),
      problems(list, usage, tools),
    ],
  };
}

/** @param {Record<string, string>} options @param {string[]} agents @returns {Element} */
function filters(options, agents) {
  /** @type {(name: string, label: string, choices: string[][]) => Element} */
  const select = (name, label, choices) =>
    h(
      "select",
      { name, "aria-label": label },
      choices.map(([value, text]) =>
        h("option", { value, selected: value === (options[name] ?? ""), "data-key": value }, text),
      ),
    );
  const spans = [
    ["", "Any time"],
    ["today", "Today"],
    ["7d", "Last 7 days"],
    ["30d", "Last 30 days"],
  ];
  if (options.since && !spans.some(([value]) => value === options.since))
    spans.push([options.since, options.since]);
  return h(
    "form.row",
    { role: "search" },
    h("input", {
      type: "search",
      name: "q",
      value: options.q,
      placeholder: "Search prompts, replies and tools",
      "aria-label": "Search",
    }),
    h("input", { type: "hidden", name: "until", value: "" }),
    select("agent", "Agent", [["", "All agents"], ...agents.map((agent) => [agent, agent])]),
    select("since", "Time", spans),
    h(
      "label",
      null,
      h("input", { type: "checkbox", name: "live", value: "true", checked: Boolean(options.live) }),
      " Live only",
    ),
  );
}

/** @param {Reply} reply @param {boolean} showsWorkspace @returns {Child} */
function sessions(reply, showsWorkspace) {
  /** @type {import("../parts.js").Column[]} */
  const place = [["Workspace", "wide", (row) => format.folder(row.workspace ?? "")]];
  return [
    table("reply", reply.sessions, (row) => row.address, [
      [
        "Session",
        "prose",
        (row) => h("a", { href: to(row.address), "data-stop": true }, row.title || row.id),
      ],
      ["Status", "", statusBadge],
      ["Agent", "wide", (row) => row.agent],
      ...(showsWorkspace ? place : []),
      ["Updated", "wide.faint", (row) => format.time(row.updated_at_ms)],
      ["Turns", "number.wide", (row) => format.count(row.turns)],
      ["Input", "number.wide", (row) => format.compact(row.input_tokens)],
      ["Cost", "number", format.cost],
    ]),
    rest(reply, "/sessions"),
    more(reply.omitted, "older session", reply.sessions.length),
    reply.damaged > 0 &&
      h("p.warn", null, `${format.counted(reply.damaged, "registry record")} too damaged to list`),
  ];
}

/** @param {Reply} reply @returns {Child} */
function hits(reply) {
  /** @type {(row: Row) => Child} */
  const snippet = (row) => {
    const at = row.snippet.indexOf(row.matched);
    return [
      row.snippet.slice(0, at),
      h("mark", null, row.matched),
      row.snippet.slice(at + row.matched.length),
    ];
  };
  /** @type {Row[]} */
  const rows = reply.rows;
  return [
    table("rows", rows, (row) => `${rows.indexOf(row)}`, [
      [
        "Text",
        "prose",
        (row) => h("a", { href: inReplay(row.address), "data-stop": true }, snippet(row)),
      ],
      ["In", "faint", (row) => format.words(row.field).replace("tool", row.tool)],
      ["Agent", "wide", (row) => row.agent],
      ["When", "wide.faint", (row) => format.time(row.at)],
    ]),
    rest(reply, "/rows"),
    more(reply.omitted, "older hit", rows.length),
    more(reply.omitted_sessions, "unsearched session", rows.length),
  ];
}

/** @param {Reply} usage @returns {Child} */
function days(usage) {
  /** @type {Map<string, Row>} */
  const rows = new Map(
    usage.rows
      .filter((/** @type {Row} */ row) => row.day)
      .map((/** @type {Row} */ row) => [row.day, row]),
  );
  const active = [...rows.keys()].sort();
  if (active.length === 0) return h("p.faint", null, "No call has recorded usage.");
  const last = Date.parse(active[active.length - 1]);
  const length = Math.min(
    Math.max((last - Date.parse(active[0])) / DAY_MS + 1, FEWEST_DAYS),
    MOST_DAYS,
  );
  const dates = Array.from({ length }, (_, index) =>
    new Date(last - (length - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
  const bars = dates.map((day) => ({
    name: day,
    values: [rows.get(day)?.cost_usd ?? 0],
    label: format.cost(rows.get(day) ?? { cost_usd: 0 }),
    href: withOptions({ since: day, until: day }),
  }));
  return [
    barChart({ name: "Cost by day", bars, show: format.money, series: [["cost", "whole"]] }),
    dates[0] > active[0] && h("p.faint", null, `Only the last ${MOST_DAYS} days are drawn.`),
    usage.unpriced_models.length > 0 &&
      h("p.warn", null, `No price is known for ${usage.unpriced_models.join(", ")}.`),
  ];
}

/** @param {Reply} tools @returns {Child} */
function leaderboard(tools) {
  /** @type {(key: string) => import("../parts.js").Column} */
  const percentile = (key) => [
    key,
    key === "p90" ? "number.wide" : "number",
    (row) => format.duration(row[`${key}_ms`]),
  ];
  return [
    table("tools", tools.rows, (row) => row.name, [
      [
        "Tool",
        "prose",
        (row) =>
          row.address
            ? h("a", { href: inReplay(row.slowest ?? row.address), title: row.name }, row.name)
            : row.name,
      ],
      ["Calls", "number", (row) => format.count(row.calls)],
      [
        "Errors",
        "number",
        (row) => h(row.errors ? "span.bad" : "span.faint", null, format.count(row.errors)),
      ],
      ...["p50", "p90", "p99"].map(percentile),
    ]) || h("p.faint", null, "No tool was called."),
    rest(tools, "/rows"),
  ];
}
