// What a workspace cost over the whole period, stacked by model.

import { get, WHOLE } from "../api.js";
import { barChart } from "../charts.js";
import { period } from "../filters.js";
import * as format from "../format.js";
import { withOptions } from "../links.js";
import { card } from "../parts.js";

/** @import { Params } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @typedef {"day" | "week" | "month"} Unit */

const DAY_MS = 86_400_000;
/** With more bars than this, each stands for the next longer unit. */
const MOST_BARS = 200;
const MODELS = 6;

/** @param {string} day @param {number} days @returns {string} */
function after(day, days) {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

/** The name under which `usage` counts `day`. @param {string} day @param {Unit} unit @returns {string} */
function nameOf(day, unit) {
  if (unit === "week") return after(day, -((new Date(day).getUTCDay() + 6) % 7));
  return unit === "month" ? day.slice(0, 7) : day;
}

/** The first and the last day of each bar, by its name.
 * @param {string} first @param {string} last @param {Unit} unit @returns {Map<string, [string, string]>} */
function spans(first, last, unit) {
  /** @type {Map<string, [string, string]>} */
  const all = new Map();
  for (let day = first; day < last; day = after(day, 1))
    all.set(nameOf(day, unit), [all.get(nameOf(day, unit))?.[0] ?? day, day]);
  return all.set(nameOf(last, unit), [all.get(nameOf(last, unit))?.[0] ?? last, last]);
}

/** @param {Params} subject @returns {Promise<Child>} */
export async function costChart(subject) {
  /** @type {(by: string) => Promise<import("../api.js").Reply<"usage">>} */
  const usage = (by) => get("usage", { ...subject, by, limit: 0, max_bytes: WHOLE });
  const [days, byDay, byModel] = await Promise.all([period(), usage("day"), usage("model")]);
  const active = byDay.rows.flatMap((row) => row.day ?? []);
  if (active.length === 0) return null;
  const first = days.first_day ?? active[0];
  const latest = active[active.length - 1];
  const last = days.last_day ?? (days.first_day && days.today > latest ? days.today : latest);
  const length = (Date.parse(last) - Date.parse(first)) / DAY_MS + 1;
  const unit = length <= MOST_BARS ? "day" : length <= 7 * MOST_BARS ? "week" : "month";
  const [sums, parts] = await Promise.all([usage(unit), usage(`${unit},model`)]);

  const isPriced = Boolean(byDay.totals.cost_usd);
  const models = byModel.rows.slice(0, MODELS).flatMap((row) => row.model ?? []);
  const bars = [...spans(first, last, unit)].map(([name, [from, to]]) => {
    const sum = sums.rows.find((row) => row[unit] === name);
    const values = [...models, "others"].map(() => 0);
    for (const row of parts.rows.filter((row) => row[unit] === name)) {
      const at = models.indexOf(row.model ?? "");
      values[at < 0 ? models.length : at] += (isPriced ? row.cost_usd : row.input_tokens) ?? 0;
    }
    // A bar at either end can be a part of its days, and must open as that part.
    const since = from === days.first_day ? subject.since : from;
    const until = to === days.last_day ? subject.until : to;
    return {
      name: unit === "week" ? `week of ${name}` : name,
      values,
      label: sum
        ? format.dotted(
            format.cost(sum),
            `${format.tokens(sum, "input_tokens")} in`,
            `calls: ${format.calls(sum)}`,
          )
        : "no calls",
      isLowerBound: Boolean(
        sum &&
          (isPriced
            ? sum.cost_is_lower_bound || sum.cost_usd === null
            : sum.records_incomplete || sum.calls_without_usage),
      ),
      href: withOptions({ since, until }),
    };
  });
  /** @type {[string, string][]} */
  const series = [
    ...models.map((model, at) => /** @type {[string, string]} */ ([model, `series-${at}`])),
    ["others", "series-other"],
  ];
  const name = `${isPriced ? "Cost" : "Input"} by ${unit}`;
  return card(
    name,
    barChart({ name, bars, series, show: isPriced ? format.money : format.compact }),
  );
}
