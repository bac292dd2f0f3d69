// Which tools ran, failed or were slow, and the calls in which one failed.

import { get } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { inReplay, withOptions } from "../links.js";
import { addressLink, badge, card, more, problems, rest, switcher } from "../parts.js";
import { table } from "../table.js";

/** @import { Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { Column } from "../table.js" */
/** @typedef {Reply<"tools">["rows"][number]} Tool */

const ROWS = 30;

/** @type {import("./reports.js").Report} */
export async function toolsReport(subject, place) {
  const { by, errors: name, limit } = place.options;
  if (name) {
    const reply = await get("failures", { ...subject, by, name, limit });
    return [failures(reply, name), problems(reply)];
  }
  const tools = await get("tools", { ...subject, by, limit: 0 });
  const groupings = switcher("Rows", "by", [
    ["tool", "By tool"],
    ["command", "By command"],
  ]);
  return [card("Tools", groupings, toolTable(tools, ROWS)), problems(tools)];
}

/** @param {Reply<"tools">} tools @param {number} most @returns {Child} */
export function toolTable(tools, most) {
  /** @type {(row: Tool) => Child} */
  const errors = (row) => {
    const href = withOptions({ view: "tools", errors: row.name, limit: null });
    const label = `${format.counted(row.errors, "error")} of ${row.name}`;
    return row.errors
      ? h("a.bad.leads", { href, "aria-label": label, "data-stop": true }, format.count(row.errors))
      : h("span.faint", null, 0);
  };
  /** @type {(row: Tool) => Child} */
  const slowest = (row) =>
    row.slowest ? h("a", { href: inReplay(row.slowest) }, format.duration(row.max_ms)) : "?";
  /** @type {(name: "p50" | "p90" | "p99") => Column<Tool>} */
  const percentile = (name) => [
    name,
    name === "p50" ? "number" : "number.wide",
    (row) => format.duration(row[`${name}_ms`]),
    (row) => row[`${name}_ms`],
  ];
  const unrecorded = tools.not_recorded.tool_calls;
  return [
    table(
      "tools",
      tools.rows,
      (row) => row.name,
      [
        [
          "Tool",
          "text",
          (row) =>
            row.address
              ? h(
                  "a",
                  { href: inReplay(row.address), title: `The last call of ${row.name}` },
                  row.name,
                )
              : row.name,
          (row) => row.name,
        ],
        ["Calls", "number", (row) => format.count(row.calls), (row) => row.calls],
        ["Errors", "number", errors, (row) => row.errors],
        [
          "Rate",
          "number.wide.faint",
          (row) => format.percent(row.errors / row.calls),
          (row) => row.errors / row.calls,
        ],
        percentile("p50"),
        percentile("p90"),
        percentile("p99"),
        ["Slowest", "number.wide", slowest, (row) => row.max_ms],
      ],
      most,
    ) || h("p.faint", null, "No tool was called."),
    rest(tools, "/rows"),
    unrecorded > 0 &&
      h(
        "p.warn.small",
        null,
        `This leaves out ${format.counted(unrecorded, "session")} with no record of tool calls.`,
      ),
  ];
}

/** @param {Reply<"failures">} reply @param {string} name @returns {Element} */
function failures(reply, name) {
  const items = reply.rows.map((row) =>
    h(
      "li",
      null,
      h(
        "div.row",
        null,
        addressLink(row.address),
        badge(row.exit_code ? `exit ${row.exit_code}` : row.outcome, "bad"),
        h("span.faint.small", null, format.time(row.at)),
      ),
      h("code", null, row.subject),
      h("p.faint.brief", null, row.error),
    ),
  );
  const back = h("a", { href: withOptions({ errors: null, limit: null }) }, "All tools");
  const count = format.counted(reply.rows.length + reply.omitted, "call");

  return card(
    `Errors of ${name}`,
    h("p.faint", null, `${count} failed or denied, the newest first. `, back),
    h("ul.results", null, items),
    rest(reply, "/rows"),
    more(reply.omitted, "older error", reply.rows.length),
  );
}
