// Bar charts in SVG. Positions are percentages, so a chart fits any width.

import { h } from "./dom.js";

/**
 * @typedef {object} Bar
 * @property {number} value
 * @property {string} label What a pointer or a screen reader gets.
 * @property {string} href
 * @property {number} [within] A part of the value, drawn in a second colour.
 * @property {boolean} [aside] Whether it is drawn faintly.
 * @property {boolean} [miss] Whether it gets a dot.
 * @property {boolean} [compaction] Whether a line stands before it.
 */

const MOST_BARS = 240;
const FEWEST_SLOTS = 14;

/**
 * @param {string} name
 * @param {Bar[]} all
 * @param {(value: number) => string} show Spells a value on the scale.
 * @param {[first: string, last: string]} ends
 * @returns {Element}
 */
export function barChart(name, all, show, ends) {
  const bars = thinned(all);
  const top = bars.reduce((most, bar) => Math.max(most, bar.value), 0);
  const slot = 100 / Math.max(bars.length, FEWEST_SLOTS);
  const start = 100 - slot * bars.length;
  /** @type {(value: number) => number} */
  const height = (value) => (value > 0 ? Math.max((value / top) * 100, 1) : 0);
  const marks = bars.map((bar, index) => {
    const x = start + index * slot;
    /** @type {(kind: string, value: number) => Element} */
    const rect = (kind, value) => h(`rect.${kind}.${bar.aside ? "aside" : ""}`, {
      x: `${x + slot * 0.12}%`, width: `${slot * 0.76}%`, y: `${100 - height(value)}%`, height: `${height(value)}%`,
    });
    return h("svg:a", { href: bar.href, "aria-label": bar.label, tabindex: bar.miss || bar.compaction ? 0 : -1 },
      h("title", null, bar.label),
      h("rect.reach", { x: `${x}%`, width: `${slot}%`, height: "100%" }),
      rect("whole", bar.value),
      bar.within != null && rect("within", bar.within),
      bar.compaction && h("line.compaction", { x1: `${x}%`, x2: `${x}%`, y2: "100%" }),
      bar.miss && h("circle.miss", { cx: `${x + slot / 2}%`, cy: `${96 - height(bar.value)}%`, r: 3.5 }));
  });
  return h("div.chart", null,
    h("div.scale", null, h("span", null, show(top)), h("span", null, show(0))),
    h("svg", { role: "group", "aria-label": name }, marks),
    h("div.ends", null, h("span", null, start > 0 ? "" : ends[0]), h("span", null, start > 0 ? [...new Set(ends)].join(" to ") : ends[1])));
}

/** One bar for each run of bars, where there are too many: its miss, or else its tallest.
 * @param {Bar[]} bars @returns {Bar[]} */
function thinned(bars) {
  const size = Math.ceil(bars.length / MOST_BARS);
  return Array.from({ length: Math.ceil(bars.length / size) }, (_, index) => {
    const run = bars.slice(index * size, (index + 1) * size);
    const chosen = run.find((bar) => bar.miss) ?? run.reduce((a, b) => (b.value > a.value ? b : a));
    return { ...chosen, compaction: run.some((bar) => bar.compaction) };
  });
}
