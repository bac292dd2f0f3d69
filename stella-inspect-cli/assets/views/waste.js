// Where money went for nothing.

import { get } from "../api.js";
import { meter } from "../charts.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { addressLink, card, figures, problems } from "../parts.js";
import { listing, table } from "../table.js";

/** @import { Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @typedef {Reply<"waste">["rows"][number]} Row */

const ROWS = 20;
const EVIDENCE = 3;
/** @type {Record<Row["kind"], [name: string, counted: string, meaning: string]>} */
const KINDS = {
  rewound: ["Rewound", "turn", "the calls of turns that were rewound"],
  cache_miss: ["Cache miss", "call", "lost tokens, above the price of a read"],
  loop: ["Loop", "call", "calls that repeated a tool call and got the same"],
  failure_run: ["Run of failures", "call", "calls whose tools all failed, after the first"],
  unused_server: ["Unused MCP server", "call", "defined and never used"],
  unused_tool: ["Unused tool", "call", "defined and never used"],
  reread: ["Read again", "read", "an unchanged file that was still in the context"],
  oversized_result: ["Oversized result", "call", "a large result, sent again with each call"],
};

/** @type {import("./reports.js").Report} */
export async function wasteReport(subject) {
  const waste = await get("waste", { ...subject, ...listing("waste", ROWS) });
  const { totals, spent } = waste;
  /** @type {(usd: number | null, whole: number | null) => number | null} */
  const share = (usd, whole) => (usd !== null && whole ? usd / whole : null);
  const none = spent.calls
    ? `The records show no waste in ${format.counted(spent.calls, "call")}.`
    : "No call with recorded usage counts here.";
  return [
    figures([
      ["Waste", format.cost(totals)],
      ["Spent", format.cost(spent)],
      ["Share", format.percent(share(totals.cost_usd, spent.cost_usd))],
    ]),
    card(
      "By kind",
      table("kinds", waste.kinds, (row) => row.kind, [
        [
          "Kind",
          "text",
          (row) => [KINDS[row.kind][0], h("div.faint.small", null, KINDS[row.kind][2])],
          (row) => KINDS[row.kind][0],
        ],
        ["Tokens", "number.wide", (row) => format.compact(row.tokens), (row) => row.tokens],
        ["Share", "number", (row) => meter(share(row.cost_usd, totals.cost_usd))],
        ["Cost", "number", format.cost, (row) => row.cost_usd],
      ]) || h("p.faint", null, none),
      h(
        "p.faint.small",
        null,
        `A result is oversized from ${format.count(waste.min_result)} tokens, and may have been needed. `,
        waste.sessions_without_tools > 0 &&
          `Unused tools cannot show in ${format.counted(waste.sessions_without_tools, "session")} with no recorded definitions. `,
        waste.unpriced_models.length > 0 &&
          `No price is known for ${waste.unpriced_models.join(", ")}.`,
      ),
    ),
    waste.rows.length > 0 &&
      card(
        "Cases",
        table(
          "waste",
          waste.rows,
          (row) => `${row.kind} ${row.label} ${row.address}`,
          [
            ["What", "text", what, (row) => `${KINDS[row.kind][0]} ${row.label}`],
            [
              "In",
              "number.wide",
              (row) => format.counted(row.count, KINDS[row.kind][1]),
              (row) => row.count,
            ],
            ["Tokens", "number.wide", (row) => format.compact(row.tokens), (row) => row.tokens],
            ["Cost", "number", format.cost, (row) => row.cost_usd],
          ],
          ROWS,
          waste.omitted,
        ),
      ),
    problems(waste),
  ];
}

/** @param {Row} row @returns {Child} */
function what({ kind, label, cause, evidence }) {
  const isUnexplained = cause === "not_recorded" || cause === "not_compared";
  const detail = isUnexplained ? "the records do not say why" : cause ? format.words(cause) : label;
  const links = evidence
    .slice(0, EVIDENCE)
    .map((address) => addressLink(address, cause ? "call" : "replay"));
  const rest =
    evidence.length > EVIDENCE &&
    h("span.faint", null, `and ${format.count(evidence.length - EVIDENCE)} more`);
  return [h("strong", null, KINDS[kind][0]), ": ", detail, h("div.row.small", null, links, rest)];
}
