// How near the usage limits are, and what the month will cost.

import { get } from "../api.js";
import { meter } from "../charts.js";
import { h } from "../dom.js";
import { field } from "../filters.js";
import * as format from "../format.js";
import { addressLink, card, figures, more, problems } from "../parts.js";
import { table } from "../table.js";

/** @import { Child } from "../dom.js" */
/** @import { Month, Refusal, UsageWindow } from "../replies.js" */

const NEARLY_USED_PERCENT = 80;

/** @type {import("./reports.js").Report} */
export async function limitsReport(subject, place) {
  const { budget, on, limit } = place.options;
  const reply = await get("limits", { ...subject, budget, until: on, limit });
  return [
    h(
      "form.row.filters",
      { "data-key": "limits" },
      field("As it stood on", "on", { type: "date", value: on, min: "2000-01-01" }),
      field("Budget for the month, $", "budget", {
        type: "number",
        value: budget,
        min: 0.01,
        step: "any",
      }),
      h("span.faint", null, `Over every workspace, at ${format.time(reply.now)}`),
    ),
    card(
      "Windows",
      windows(reply.windows) ||
        h("p.faint", null, "No window is open: no calls in the last seven days."),
      reply.windows.some((row) => row.source === "inferred") &&
        h(
          "p.faint.small",
          null,
          "An inferred window goes by the calls recorded here, which do not tell its quota.",
        ),
    ),
    month(reply.month),
    reply.refusals.length > 0 &&
      card(
        "Limits reached",
        h(
          "ul.results",
          null,
          reply.refusals.map((row) => refusal(row, reply.now)),
        ),
        more(reply.omitted, "older refusal", reply.refusals.length),
      ),
    problems(reply),
  ];
}

/** @param {UsageWindow} row @returns {string} */
function length({ minutes, source, resets_at }) {
  if (minutes === null) return "?";
  const [size, unit] =
    minutes % 1440 === 0 ? [1440, "day"] : minutes % 60 === 0 ? [60, "hour"] : [1, "minute"];
  return `${source === "inferred" && !resets_at ? "last " : ""}${format.counted(minutes / size, unit)}`;
}

/** @param {UsageWindow} row @returns {string} */
function resets(row) {
  if (!row.resets_at) return "";
  return `${row.has_reset ? "was reset" : "resets"} ${row.reset_is_recorded ? "" : "about "}${format.time(row.resets_at)}`;
}

/** @param {UsageWindow[]} rows @returns {Child} */
function windows(rows) {
  /** @type {(row: UsageWindow) => Child} */
  const used = ({ used_percent: percent, has_reset }) =>
    meter(
      percent === null ? null : percent / 100,
      has_reset ? "series-other" : (percent ?? 0) >= NEARLY_USED_PERCENT ? "miss" : "whole",
    );
  /** @type {(row: UsageWindow) => string} */
  const source = (row) =>
    row.recorded_at ? `recorded ${format.time(row.recorded_at)}` : row.source;
  /** @type {(row: UsageWindow) => string} */
  const burn = (row) =>
    row.burn_usd_per_hour === null
      ? ""
      : format.atLeast(format.money(row.burn_usd_per_hour), row.cost_is_lower_bound);
  return table("windows", rows, (row) => `${row.agent} ${row.name} ${row.minutes}`, [
    [
      "Window",
      "text",
      (row) => [
        h(
          row.has_reset ? "span.faint" : "strong",
          null,
          format.dotted(row.agent, length(row), row.name !== row.agent && row.name, row.plan),
        ),
        h("div.faint.small", null, format.dotted(resets(row), source(row))),
      ],
      (row) => row.agent,
    ],
    ["Used", "number", used, (row) => row.used_percent],
    ["Calls", "number.wide", format.calls, (row) => row.calls],
    ["An hour", "number.wide", burn, (row) => row.burn_usd_per_hour],
    ["Cost", "number", format.cost, (row) => row.cost_usd],
  ]);
}

/** @param {Month} month @returns {Element} */
function month(month) {
  const {
    spent_usd: spent,
    projected_usd: projected,
    budget_usd: budget,
    exhausted_on: day,
  } = month;
  const name = new Date(month.first_day).toLocaleDateString("en", {
    month: "long",
    year: "numeric",
    timeZone: "UTC",
  });
  const isSpent = budget !== null && (spent ?? 0) >= budget;
  const outlook = day
    ? h(
        isSpent ? "p.bad" : "p.warn",
        null,
        isSpent ? `The budget ran out on ${day}.` : `The budget runs out on ${day} at this pace.`,
      )
    : projected !== null && h("p.good", null, "The budget lasts the month at this pace.");
  return card(
    name,
    figures([
      ["Spent", format.atLeast(format.money(spent), month.spent_is_lower_bound)],
      [
        "Projected",
        projected === null
          ? "?"
          : `~${format.money(projected)}${month.projected_is_lower_bound ? " or more" : ""}`,
      ],
      ["A day", format.atLeast(format.money(month.daily_usd), month.projected_is_lower_bound)],
      ["Calls", format.calls(month.totals)],
    ]),
    budget !== null && outlook,
    projected !== null &&
      h(
        "p.faint.small",
        null,
        `The pace is weighted over the last ${format.counted(month.days_sampled, "day")}.`,
      ),
  );
}

/** @param {Refusal} row @param {string} now @returns {Element} */
function refusal(row, now) {
  const isInForce = row.resets_at !== null && Date.parse(row.resets_at) > Date.parse(now);
  return h(
    "li",
    null,
    h(isInForce ? "p.bad" : "p", null, row.message),
    h(
      "div.row.small",
      null,
      h("span.faint", null, format.dotted(row.agent, format.time(row.at))),
      addressLink(row.address),
    ),
  );
}
