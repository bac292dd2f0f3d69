// What a workspace cost over the whole period, stacked by model.

import { barChart } from "../charts.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { here, withOptions } from "../links.js";
import { card } from "../parts.js";

/** @import { Reply } from "../api.js" */
/** @import { Bar } from "../charts.js" */
/** @import { Child } from "../dom.js" */
/** @import { Period } from "../replies.js" */
/** @typedef {"day" | "week" | "month"} Unit */
/** @typedef {Reply<"usage">["rows"][number]} Row */

const DAY_MS = 86_400_000;
/** With more bars than this, each stands for the next longer unit. */
const MOST_BARS = 200;
const MODELS = 6;
/**
 * What a bar can measure. The chart takes the first that the records tell.
 * @type {{noun: string, show: (value: number) => string, of: (row: format.Spend) => format.Figure, isShort: (row: Row) => unknown}[]}
 */
const MEASURES = [
  {
    noun: "Cost",
    show: format.money,
    of: (row) => row.cost_usd,
    isShort: (row) => row.cost_is_lower_bound || row.cost_usd === null,
  },
  {
    noun: "Input",
    show: format.compact,
    of: (row) => row.input_tokens,
    isShort: (row) => row.records_incomplete || row.calls_without_usage,
  },
  {
    noun: "Calls",
    show: format.count,
    of: (row) => (row.calls ?? 0) + (row.calls_without_usage ?? 0),
    isShort: (row) => row.records_incomplete,
  },
];

/** The name of the bar that holds `day`. @param {string} day @param {Unit} unit @returns {string} */
function barOf(day, unit) {
  const sinceMonday = (new Date(day).getUTCDay() + 6) % 7;
  if (unit === "week") return `week of ${dayAt(Date.parse(day) - sinceMonday * DAY_MS)}`;
  return unit === "month" ? day.slice(0, 7) : day;
}

/** @param {number} ms @returns {string} */
function dayAt(ms) {
  return new Date(ms).toISOString().slice(0, 10);
}

/** Each day of the period. An open end is the first or the last day with a call.
 * @param {Period} period @param {string[]} active @returns {string[]} */
function daysOf({ first_day, last_day, today }, active) {
  const latest = active[active.length - 1];
  const first = Date.parse(first_day ?? active[0]);
  const last = Date.parse(last_day ?? (first_day && today > latest ? today : latest));
  return Array.from({ length: (last - first) / DAY_MS + 1 }, (_, at) => dayAt(first + at * DAY_MS));
}

/** @param {Reply<"usage">} usage By day and model. @param {Period} period @returns {Child} */
export function costChart(usage, period) {
  const rows = usage.rows.filter((row) => row.day);
  if (rows.length === 0) return null;
  const days = daysOf(
    period,
    rows.flatMap((row) => row.day ?? []),
  );
  const unit = days.length <= MOST_BARS ? "day" : days.length <= 7 * MOST_BARS ? "week" : "month";
  const { noun, show, of, isShort } = MEASURES.find(({ of }) => of(usage.totals)) ?? MEASURES[0];
  /** @type {(rows?: Row[]) => number} */
  const size = (rows = []) => rows.reduce((sum, row) => sum + (of(row) ?? 0), 0);

  const byModel = Map.groupBy(rows, (row) => row.model ?? "unknown model");
  const models = [...byModel.keys()]
    .sort((a, b) => size(byModel.get(b)) - size(byModel.get(a)))
    .slice(0, MODELS);
  const byBar = Map.groupBy(rows, (row) => barOf(row.day ?? "", unit));
  /** @type {Bar[]} */
  const bars = [...Map.groupBy(days, (day) => barOf(day, unit))].map(([name, own]) => {
    const within = byBar.get(name) ?? [];
    const parts = Map.groupBy(within, (row) => models.indexOf(row.model ?? "unknown model"));
    const values = [...models.keys(), -1].map((at) => size(parts.get(at)));
    const isLowerBound = within.some(isShort);
    const shares = models.map(
      (model, at) => parts.size > 1 && values[at] > 0 && `${model} ${show(values[at])}`,
    );
    // A period can start or end within a day, and its first or last bar opens as that part.
    const { since, until } = here().options;
    return {
      name,
      values,
      isLowerBound,
      label: format.dotted(format.atLeast(show(size(within)), isLowerBound), ...shares),
      href: withOptions({
        since: own[0] === period.first_day ? since : own[0],
        until: own.at(-1) === period.last_day ? until : own.at(-1),
      }),
    };
  });
  /** @type {[string, string][]} */
  const series = models.map((model, at) => [model, `series-${at}`]);
  series.push(["other models", "series-other"]);
  const name = `${noun} by ${unit}`;
  const undated = usage.rows.length > rows.length;
  return card(
    name,
    barChart({ name, bars, series, show }),
    undated && h("p.faint.small", null, "Calls with no recorded time are in no bar."),
  );
}
