// What fills the context over a session, and what carrying each thing cost.

import { get, WHOLE } from "../api.js";
import { barChart, meter } from "../charts.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { split, to } from "../links.js";
import { addressLink, card, figures, problems, switcher } from "../parts.js";
import { listing, table } from "../table.js";

/** @import { Params, Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @typedef {Reply<"tokens">["rows"][number]} Row */

const ROWS = 20;
/** Each kind's name and colour, from the bottom of a bar up.
 * @type {Record<Row["kind"], [name: string, colour: string]>} */
const KINDS = {
  unrecorded: ["unrecorded", "series-other"],
  system: ["system prompt", "series-9"],
  tools: ["tool definitions", "series-5"],
  injected: ["injected text", "series-7"],
  summary: ["summaries", "series-8"],
  prompt: ["prompts", "series-1"],
  image: ["images", "series-6"],
  reply: ["replies", "series-2"],
  reasoning: ["reasoning", "series-3"],
  tool_input: ["tool inputs", "series-4"],
  tool_result: ["tool results", "series-0"],
};

/** @type {import("./reports.js").Report} */
export async function tokensReport(subject, place) {
  const { turn, call } = split(place.address);
  const cost = !call;
  const [tokens, chart] = await Promise.all([
    get("tokens", { ...subject, cost, by: place.options.by, ...listing("tokens", ROWS) }),
    place.address && !turn && contextChart(subject),
  ]);
  const { totals, rows, largest } = tokens;
  const groupings = switcher("Rows", "by", [
    ["kind", "By kind"],
    ["tool", "By tool"],
    ["file", "By file"],
    ["item", "By item"],
  ]);
  const shown = [...rows, ...largest];
  return [
    figures([
      ["Cost of the input", format.cost(totals)],
      [
        "Input",
        call
          ? format.compact(tokens.input_tokens ?? tokens.context_tokens)
          : format.tokens(totals, "input_tokens"),
      ],
      call
        ? ["Of the window", format.percent(tokens.window_share)]
        : ["Calls", format.calls(totals)],
    ]),
    chart,
    card(
      cost ? "What it cost to carry" : "What fills the context",
      groupings,
      list("tokens", rows, tokens, tokens.omitted) ||
        h("p.faint", null, "No call with recorded usage counts here."),
      h(
        "p.faint.small",
        null,
        shown.some((row) => row.basis === "estimated") &&
          "~ is estimated from the length of the text. ",
        shown.some((row) => row.kind === "unrecorded") &&
          "Unrecorded: sent but not written down, often the system prompt and tools. ",
        totals.unpriced_models.length > 0 &&
          `No price is known for ${totals.unpriced_models.join(", ")}.`,
      ),
    ),
    largest.length > 0 &&
      card(cost ? "Costliest items" : "Largest items", list("items", largest, tokens, 0)),
    problems(tokens),
  ];
}

/** @param {Params} subject @returns {Promise<Child>} */
async function contextChart(subject) {
  const whole = { ...subject, max_bytes: WHOLE };
  const [timeline, { rows }] = await Promise.all([
    get("timeline", whole),
    get("context-kinds", whole),
  ]);
  const kinds = new Map(rows.map((row) => [row.address, row.kinds]));
  const series = Object.values(KINDS);
  const bars = timeline.rows
    .filter((call) => call.main)
    .map(({ address, compacted, input_tokens }) => {
      const { turn, call } = split(address);
      const values = Object.keys(KINDS).map((kind) => kinds.get(address)?.[kind] ?? 0);
      const parts = series
        .map(([name], at) => ({ name, tokens: values[at] }))
        .sort((a, b) => b.tokens - a.tokens);
      const largest = parts
        .slice(0, 3)
        .map(({ name, tokens }) => tokens > 0 && `${name} ${format.compact(tokens)}`);
      return {
        name: `Turn ${turn}, call ${call}`,
        values,
        label: format.dotted(
          `${format.count(input_tokens)} in`,
          compacted && "after a compaction",
          ...largest,
        ),
        compaction: compacted,
        href: to(address, { view: "tokens" }),
      };
    });
  const name = "Context over the session";
  return (
    bars.length > 0 &&
    card(
      name,
      barChart({ name, bars, series, show: format.compact }),
      timeline.rows.length > bars.length &&
        h(
          "p.faint.small",
          null,
          "Sub-agents and summarisers have contexts of their own, which are in the costs and not in the chart.",
        ),
    )
  );
}

/** @param {string} name @param {Row[]} rows @param {Reply<"tokens">} tokens @param {number} omitted @returns {Child} */
function list(name, rows, tokens, omitted) {
  const hasItems = rows === tokens.largest || tokens.by === "item";
  const [isOneCall, whole] = [tokens.address !== undefined, tokens.totals.cost_usd];
  /** @type {(row: Row) => number | null} */
  const share = (row) =>
    isOneCall || !whole ? row.share : row.cost_usd === null ? null : row.cost_usd / whole;
  /** @type {(row: Row, tokens: number) => string} */
  const size = (row, tokens) => `${row.basis === "estimated" ? "~" : ""}${format.compact(tokens)}`;
  /** @type {(row: Row) => Child} */
  const entered = (row) => hasItems && row.items === 1 && addressLink(row.address);
  return table(
    name,
    rows,
    (row) => `${row.kind} ${row.label} ${row.address}`,
    [
      [
        "What",
        "text",
        (row) => [
          h(`span.key.${KINDS[row.kind][1]}`, { title: KINDS[row.kind][0] }),
          row.label,
          h("div.narrow", null, entered(row)),
        ],
        (row) => row.label,
      ],
      hasItems && ["Entered at", "wide", entered],
      [
        "Tokens",
        isOneCall ? "number" : "number.wide",
        (row) => size(row, row.tokens),
        (row) => row.tokens,
      ],
      !isOneCall && ["Calls", "number.wide", (row) => format.count(row.calls), (row) => row.calls],
      !isOneCall && [
        "Sent",
        "number.wide",
        (row) => size(row, row.input_tokens),
        (row) => row.input_tokens,
      ],
      ["Share", "number", (row) => meter(share(row), KINDS[row.kind][1]), share],
      ["Cost", isOneCall ? "number.wide" : "number", format.cost, (row) => row.cost_usd],
    ],
    ROWS,
    omitted,
  );
}
