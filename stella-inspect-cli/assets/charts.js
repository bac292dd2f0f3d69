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
  /** @type {(value: number) => number} */
  const height = (value) => (value > 0 ? Math.max((value / top) * 100, 1) : 0);
  const marks = bars.map((bar, index) => {
    const x = index * slot;
    const [whole, within] = [height(bar.value), height(Math.min(bar.within ?? 0, bar.value))];
    /** @type {(kind: string, from: number, to: number) => Element} */
    const rect = (kind, from, to) => h(`rect.${kind}.${bar.aside ? "aside" : ""}`, {
      x: `${x + slot * 0.12}%`, width: `${slot * 0.76}%`, y: `${100 - to}%`, height: `${to - from}%`,
    });
    return h("svg:a", { href: bar.href, "aria-label": bar.label, tabindex: bar.miss || bar.compaction ? 0 : -1 },
      h("title", null, bar.label),
      h("rect.reach", { x: `${x}%`, width: `${slot}%`, height: "100%" }),
      whole > within && rect("whole", within, whole),
      within > 0 && rect("within", 0, within),
      bar.compaction && h("line.compaction", { x1: `${x}%`, x2: `${x}%`, y2: "100%" }),
      bar.miss && h("circle.miss", { cx: `${x + slot / 2}%`, cy: `${96 - whole}%`, r: 3.5 }));
  });
  const labels = bars.length < FEWEST_SLOTS ? [[...new Set(ends)].join(" to ")] : ends;
  return h("div.chart", null,
    h("div.scale", null, h("span", null, show(top)), h("span", null, show(0))),
    h("svg", { role: "group", "aria-label": name }, marks),
    h("div.ends", null, labels.map((label) => h("span", null, label))));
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
