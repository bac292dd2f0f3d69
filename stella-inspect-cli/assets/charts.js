// Stacked bar charts in SVG, each with a table. Positions are percentages, so a chart fits any width.

import { h } from "./dom.js";
import * as format from "./format.js";
import { here } from "./links.js";
import { switcher } from "./parts.js";
import { table } from "./table.js";

/** @import { Child } from "./dom.js" */
/** @import { Column } from "./table.js" */
/**
 * @typedef {object} Bar
 * @property {string} name Such as a day or a call. No other bar has it.
 * @property {number[]} values One for each series.
 * @property {string} label What there is to say of it, after its name.
 * @property {string} href
 * @property {boolean} [isLowerBound]
 * @property {boolean} [aside] Whether it is drawn faintly.
 * @property {number} [miss] The tokens that a cache miss lost, which gets it a dot.
 * @property {boolean} [compaction] Whether a line stands before it.
 */
/**
 * @typedef {object} Chart
 * @property {string} name
 * @property {Bar[]} bars
 * @property {[name: string, colour: string][]} series From the bottom up. A colour is a class in charts.css.
 * @property {(value: number) => string} show Spells a value.
 */

const MOST_BARS = 240;
const MOST_MISSES = 60;
const FEWEST_SLOTS = 14;
const TABLE_ROWS = 50;

/** @param {Chart} chart @returns {Child} */
export function barChart(chart) {
  const id = chart.name.toLowerCase().replaceAll(" ", "-");
  const isTable = here().options[id] === "table";
  const forms = switcher(`${chart.name} as`, id, [
    ["chart", "Chart"],
    ["table", "Table"],
  ]);
  const foot = h("div.row.legend", null, !isTable && legend(chart), h("span.push", null, forms));
  return [foot, isTable ? asTable(id, chart) : drawing(chart)];
}

/** A share as a percentage and a short bar, for a table's cell.
 * @param {number | null} share From 0 to 1. @param {string} [colour] @returns {Child} */
export function meter(share, colour = "whole") {
  const bar = h(`rect.${colour}`, { width: `${Math.min(share ?? 0, 1) * 100}%`, height: "100%" });
  return [format.percent(share), share !== null && h("svg.meter", { "aria-hidden": "true" }, bar)];
}

/** @param {number[]} values @returns {number} */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * The bars to draw, where there are too many. Each is a real one, with only its own marks: every
 * compaction and the bar before it, the largest misses, both ends, and the tallest of each run.
 * @param {Bar[]} bars @returns {Bar[]}
 */
function thinned(bars) {
  if (bars.length <= MOST_BARS) return bars;
  const misses = bars.filter((bar) => bar.miss).sort((a, b) => (b.miss ?? 0) - (a.miss ?? 0));
  const kept = new Set([
    bars[0],
    bars[bars.length - 1],
    ...misses.slice(0, MOST_MISSES),
    ...bars.filter((bar, index) => bar.compaction || bars[index + 1]?.compaction),
  ]);
  const size = Math.ceil(bars.length / MOST_BARS);
  for (let start = 0; start < bars.length; start += size) {
    const run = bars.slice(start, start + size);
    const tallest = run.reduce((a, b) => (sum(b.values) > sum(a.values) ? b : a));
    const isMarked = run.some((bar) => kept.has(bar) && sum(bar.values) >= sum(tallest.values));
    if (!isMarked) kept.add(tallest);
  }
  return bars.filter((bar) => kept.has(bar));
}

/** @param {Chart} chart @returns {Child} */
function drawing({ name, bars: all, series, show }) {
  const bars = thinned(all);
  const top = Math.max(0, ...bars.map((bar) => sum(bar.values)));
  const tallest = bars.find((bar) => sum(bar.values) === top);
  const slot = 100 / Math.max(bars.length, FEWEST_SLOTS);
  const gap = bars.length > 100 ? 0 : slot * 0.12;
  const marks = bars.map((bar, index) => {
    const [x, total] = [index * slot, sum(bar.values)];
    // The smallest value still shows.
    const height = total > 0 ? Math.max((total / top) * 100, 1.5) : 0;
    let base = 100;
    const stack = bar.values.map((value, at) => {
      if (value <= 0) return null;
      const part = (value / total) * height;
      base -= part;
      const box = {
        x: `${x + gap}%`,
        width: `${slot - 2 * gap}%`,
        y: `${base}%`,
        height: `${part}%`,
      };
      return h(`rect.${series[at][1]}`, box);
    });
    const said = `${bar.name}: ${bar.label}`;
    const link = {
      href: bar.href,
      "aria-label": said,
      tabindex: index === bars.length - 1 ? 0 : -1,
    };
    return h(
      `svg:a.${bar.aside ? "aside" : ""}`,
      { ...link, "data-key": bar.name },
      h("rect.reach", { x: `${x}%`, width: `${slot}%`, height: "100%" }),
      stack,
      bar.compaction && h("line.compaction", { x1: `${x}%`, x2: `${x}%`, y2: "100%" }),
      bar.miss ? h("circle.miss", { cx: `${x + slot / 2}%`, cy: `${96 - height}%`, r: 3 }) : null,
    );
  });
  const ends = [...new Set([bars[0]?.name, bars.at(-1)?.name])];
  const labels = bars.length < FEWEST_SLOTS ? [ends.join(" to ")] : ends;
  const drawn = `${format.count(bars.length)} of ${format.count(all.length)} bars are drawn; the table has all.`;
  return h(
    "div.chart",
    null,
    h(
      "div.scale",
      null,
      h("span", null, format.atLeast(show(top), tallest?.isLowerBound)),
      h("span", null, show(0)),
    ),
    h("svg", { role: "group", "aria-label": name }, marks),
    h(
      "div.ends",
      null,
      labels.map((label) => h("span", null, label)),
    ),
    h("div.readout", { "data-kept": true, "aria-live": "polite" }),
    bars.length < all.length && h("div.thinned", null, drawn),
  );
}

/** @param {Chart} chart @returns {Child} */
function legend({ bars, series }) {
  const used = series.filter(
    (_, at) => series.length > 1 && bars.some((bar) => bar.values[at] > 0),
  );
  if (bars.some((bar) => bar.miss)) used.push(["cache miss", "miss"]);
  if (bars.some((bar) => bar.compaction)) used.push(["compaction", "compaction"]);
  return used.map(([name, colour]) => h(`span.key.${colour}`, null, name));
}

/** @param {string} id @param {Chart} chart @returns {Child} */
function asTable(id, { bars, series, show }) {
  const places = new Map(bars.map((bar, index) => [bar, index]));
  /** @type {(title: string, classes: string, value: (bar: Bar) => number) => Column<Bar>} */
  const figure = (title, classes, value) => [
    title,
    classes,
    (bar) => format.atLeast(show(value(bar)), bar.isLowerBound),
    value,
  ];
  const parts = series.map(
    ([name], at) =>
      series.length > 1 &&
      bars.some((bar) => bar.values[at] > 0) &&
      figure(name, "number.wide", (bar) => bar.values[at]),
  );
  const rows = bars.filter((bar) => bar.isLowerBound || sum(bar.values) > 0);
  return table(
    id,
    rows,
    (bar) => bar.name,
    [
      [
        "At",
        "",
        (bar) => h("a", { href: bar.href, "data-stop": true }, bar.name),
        (bar) => places.get(bar),
      ],
      figure("Total", "number", (bar) => sum(bar.values)),
      ...parts,
      series.length <= 2 && ["Details", "text.faint", (bar) => bar.label],
    ],
    TABLE_ROWS,
  );
}
