// Tables that sort. The order is an option of the URL, so a link or Back keeps it.

import { WHOLE } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { here, withOptions } from "./links.js";

/** @import { Child } from "./dom.js" */
/** @typedef {string | number | null | undefined} SortValue */
/**
 * @template Row
 * @typedef {[title: string, classes: string, cell: (row: Row) => Child, value?: (row: Row) => SortValue]} Column
 * One with a `value` sorts by it.
 */

/** The order that the reader chose for a table: a column's title, after `-` if it descends.
 * @param {string} name @returns {string | undefined} */
function orderOf(name) {
  return here().options[`sort-${name}`];
}

/** How many rows of a table show. @param {string} name @param {number} most @returns {number} */
function shownRows(name, most) {
  return Number(here().options[`rows-${name}`]) || most;
}

/** The parameters that ask for a table's rows: all of them, if the reader has sorted it.
 * @param {string} name @param {number} most @returns {import("./api.js").Params} */
export function listing(name, most) {
  return { limit: orderOf(name) ? 0 : shownRows(name, most), max_bytes: WHOLE };
}

/** Unknown values come last in either direction.
 * @template Row @param {Row[]} rows @param {(row: Row) => SortValue} value @param {1 | -1} direction
 * @returns {Row[]} */
function sorted(rows, value, direction) {
  return rows.toSorted((one, other) => {
    const [a, b] = [value(one), value(other)];
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    if (typeof a === "number" && typeof b === "number") return direction * (a - b);
    return direction * `${a}`.localeCompare(`${b}`, undefined, { numeric: true });
  });
}

/**
 * @template Row
 * @param {string} name Tells it from the view's other tables.
 * @param {Row[]} rows With none, there is no table.
 * @param {(row: Row) => string} key
 * @param {(Column<Row> | false)[]} offered
 * @param {number} [most] How many rows show until the reader asks for more.
 * @param {number} [omitted] How many more the server has, which `listing` asks for.
 * @returns {Child}
 */
export function table(name, rows, key, offered, most = Infinity, omitted = 0) {
  if (rows.length === 0) return false;
  const columns = offered.filter((column) => column !== false);
  const order = orderOf(name);
  const head = columns.map(([title, classes, , value]) => {
    const directions = { [title]: "ascending", [`-${title}`]: "descending" };
    const isNumeric = value && rows.some((row) => typeof value(row) === "number");
    const [first, second] = isNumeric ? [`-${title}`, title] : [title, `-${title}`];
    const href = withOptions({ [`sort-${name}`]: order === first ? second : first });
    const attributes = { scope: "col", "aria-sort": order && directions[order] };
    return h(`th.${classes}`, attributes, value ? h("a", { href }, title) : title);
  });
  const value = columns.find(([title]) => order === title || order === `-${title}`)?.[3];
  const ordered = value ? sorted(rows, value, order?.startsWith("-") ? -1 : 1) : rows;
  const limit = shownRows(name, most);
  const body = ordered.slice(0, limit).map((row) => {
    const cells = columns.map(([, classes, cell]) => h(`td.${classes}`, null, cell(row)));
    return h("tr", { "data-key": key(row) }, cells);
  });
  const left = rows.length + omitted - body.length;
  const more = h("a", { href: withOptions({ [`rows-${name}`]: limit * 4 }) }, "show more");
  return [
    h(
      "div.scroll",
      null,
      h("table", null, h("thead", null, h("tr", null, head)), h("tbody", null, body)),
    ),
    left > 0 && h("p.faint", null, `${format.counted(left, "more row")}: `, more),
  ];
}
