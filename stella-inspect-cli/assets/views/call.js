// A call: whether it missed the cache or followed a compaction, what changed since its baseline,
// and what it was sent.

import { get, WHOLE } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { row as diffLine, showHunks } from "../hunks.js";
import { inReplay, scope, split, to, withOptions } from "../links.js";
import * as parts from "../parts.js";
import { table } from "../table.js";
import { spendOf } from "./entries.js";
import { marksOn } from "./marks.js";

/** @import { Params, Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { Place } from "../links.js" */
/** @import { View } from "../parts.js" */
/** @import { CallFacts, ChangedMessage, ExplainedMiss } from "../replies.js" */
/** @typedef {{card: Element, reply: Reply<"context" | "context_diff">}} Section */

/** @type {[string, string][]} */
const SCOPES = [
  ["all", "All"],
  ["system", "System"],
  ["user", "User"],
  ["assistant", "Assistant"],
  ["tool", "Tool results"],
  ["tools", "Tool definitions"],
];
/** @type {[string, string][]} */
const BASES = [
  ["prev", "Previous call"],
  ["first", "First call"],
  ["prompt", "Prompt"],
];
/** @type {Record<string, string>} */
const CHANGE_TONES = { added: "good", dropped: "bad", changed: "warn" };
/** A longer message starts closed. */
const MOST_OPEN_CHARACTERS = 1500;
const FIRST_MESSAGES = 8;

/** @param {Place} place @returns {Promise<View>} */
export async function callView(place) {
  const { view, base = "prev", only, message } = place.options;
  const target = { ...scope(place), target: place.address, limit: 0, max_bytes: WHOLE };
  const showsContext = view === "context";
  const [call, { card, reply }] = await Promise.all([
    get("call", target),
    showsContext ? context({ ...target, only }, message) : changes({ ...target, only, base }),
  ]);
  const title = callName(call.address);
  /** @type {(address: string | null, rel: string, name: string) => Child} */
  const link = (address, rel, name) =>
    address && h("a", { href: to(address, { view, base: place.options.base, only }), rel }, name);
  const neighbours = () =>
    h(
      "span.row.push",
      null,
      link(call.previous, "prev", "‹ Previous"),
      link(call.next, "next", "Next ›"),
    );
  const facts = format.dotted(
    call.model,
    call.call_role !== "worker" && call.call_role,
    format.time(call.at),
  );
  const head = h(
    "div",
    null,
    h("h1", null, `${title} of ${call.turn_calls}`),
    h(
      "div.row",
      null,
      call.actor && parts.badge("sub-agent", "other"),
      call.cut && parts.badge("cut", "warn"),
      h("span.faint", null, facts),
      h("a", { href: inReplay(call.address) }, "See its reply"),
      h("a", { href: to(call.address, { view: "tokens" }) }, "What fills it"),
      neighbours(),
    ),
    marksOn(call.marks, call.address),
    parts.figures(parts.spend(spendOf(call))),
  );
  const switches = h(
    "div.row",
    { "data-key": "switches" },
    parts.switcher("View", "view", [
      ["diff", "What changed"],
      ["context", "Context"],
    ]),
    !showsContext && parts.switcher("Baseline", "base", BASES),
    parts.switcher("Scope", "only", SCOPES),
  );
  const foot = h("nav.row", { "aria-label": "Other calls", "data-key": "others" }, neighbours());
  return {
    title,
    body: [
      head,
      compaction(call),
      call.miss && miss(call.miss),
      switches,
      card,
      foot,
      parts.problems(call, reply),
    ],
  };
}

/** @param {string} address @returns {string} */
function callName(address) {
  const { turn, call } = split(address);
  return `Turn ${turn}, call ${call}`;
}

/** @param {CallFacts} call @returns {Child} */
function compaction({ compaction }) {
  if (!compaction) return null;
  const { before_tokens, after_tokens, manual } = compaction;
  const sizes = [
    before_tokens !== null && ` from ${format.count(before_tokens)}`,
    after_tokens !== null && ` to ${format.count(after_tokens)}`,
  ].filter(Boolean);
  const why = manual ? ", as a person asked" : "";
  const counted = sizes.length > 0 && ` By the agent's count, it went${sizes.join("")} tokens.`;
  const sentence = `The context was compacted before this call${why}.`;
  return parts.card("Compaction", h("p", null, sentence, counted));
}

/** @param {ExplainedMiss} row @returns {Element} */
function miss(row) {
  const { lost_tokens, input_tokens, cost_usd, previous, reasons, place, first_change, fidelity } =
    row;
  const cost = cost_usd === null ? "" : `, which cost ${format.money(cost_usd)} more`;
  const lost = `It paid again for ${format.count(lost_tokens)} of its ${format.counted(input_tokens, "token")}${cost}.`;
  const lines = first_change?.lines.map((line) =>
    diffLine({ line, old: line.op !== "add" && line.line, fresh: line.op === "add" && line.line }),
  );
  const omitted =
    first_change?.omitted_lines &&
    h("div.head", null, `${format.counted(first_change.omitted_lines, "more changed line")} there`);
  return parts.card(
    "Cache miss",
    h(
      "p",
      null,
      h("strong.bad", null, lost),
      " Since ",
      parts.addressLink(previous, "call"),
      `, ${reasons}.`,
    ),
    // After a compaction nearly everything differs.
    place &&
      row.cause !== "compaction" && [
        h(
          "p.faint",
          null,
          `The first change is in ${place}. `,
          fidelity !== "exact" && parts.fidelityBadge(fidelity),
        ),
        h("div.hunks", null, lines, omitted || null),
      ],
  );
}

/** The messages that came and went, and then their lines. @param {Params} params @returns {Promise<Section>} */
async function changes(params) {
  const [sums, reply] = await Promise.all([
    get("context_diff", { ...params, stat: true }),
    get("context_diff", { ...params, word_diff: true }),
  ]);
  const { changed, scope, base_address, model_changed } = reply;
  const summary =
    changed === null
      ? h("strong.warn", null, `The records cannot tell what changed in ${scope}`)
      : !changed
        ? h("strong", null, `No change in ${scope}`)
        : [
            h("strong.good", null, `+${format.count(reply.added)}`),
            h("strong.bad", null, `−${format.count(reply.removed)}`),
            `lines in ${scope}`,
          ];
  const base = base_address ? parts.addressLink(base_address, "call") : `the ${reply.base_label}`;
  const why = reply.base !== params.base && ", since the conversation has no earlier call";
  const growth =
    sums.base_input_tokens != null &&
    sums.input_tokens != null &&
    ` The input went from ${format.count(sums.base_input_tokens)} to ${format.counted(sums.input_tokens, "token")}.`;
  const card = parts.card(
    "What changed",
    h("p.row", null, summary, parts.fidelityBadge(reply.fidelity)),
    h("p.faint", null, "Against ", base, why, ".", growth),
    model_changed && h("p.warn", null, `The model changed from ${model_changed.join(" to ")}.`),
    reply.tools_changed &&
      params.only !== "tools" &&
      h(
        "p.warn",
        null,
        "The ",
        h("a", { href: withOptions({ only: "tools" }) }, "tool definitions"),
        " changed.",
      ),
    caveats(reply.notes, changed === null),
    stat(sums),
    showHunks(reply.hunks),
  );
  return { card, reply };
}

/** @param {string[]} notes @param {boolean} open @returns {Child} */
function caveats(notes, open) {
  const summary = h("summary.faint", null, "What the records lack");
  return (
    notes.length > 0 &&
    h("details.bare", { "data-key": "notes", open }, summary, parts.notes(notes))
  );
}

/** One row for each message that entered, left or changed. @param {Reply<"context_diff">} reply @returns {Child} */
function stat({ stat = [], stat_totals = [] }) {
  const sums = stat_totals.map(
    (sum) =>
      `${format.counted(sum.messages, "message")} ${sum.change} (${format.compact(sum.tokens)} tokens)`,
  );
  /** @type {(row: ChangedMessage) => string} */
  const size = (row) =>
    `${row.tokens_before === null ? "" : `${format.compact(row.tokens_before)} → `}${row.basis === "estimated" ? "~" : ""}${format.compact(row.tokens)}`;
  const rows = stat.map((row, index) => ({ ...row, index }));
  return (
    rows.length > 0 &&
    h(
      "div",
      { "data-key": "stat", role: "group", "aria-label": "Messages" },
      h("p", null, format.dotted(...sums)),
      table(
        "messages",
        rows,
        (row) => `${row.index}`,
        [
          [
            "Change",
            "",
            (row) => h(`span.${CHANGE_TONES[row.change]}`, null, row.change),
            (row) => row.change,
          ],
          ["Tokens", "number", size, (row) => row.tokens],
          [
            "What",
            "prose",
            (row) => [h("span.faint", null, format.words(row.kind)), " ", row.label],
            (row) => row.kind,
          ],
          ["Entered", "wide", (row) => parts.addressLink(row.address, "call")],
        ],
        FIRST_MESSAGES,
      ),
      rows.some((row) => row.basis === "estimated") && h("p.small", null, "~ marks an estimate."),
    )
  );
}

/** @param {Params} params @param {string | undefined} chosen @returns {Promise<Section>} */
async function context(params, chosen) {
  const reply = await get("context", params);
  const rows =
    reply.tools?.map((tool) => [tool.name, tool.definition]) ??
    reply.messages.map((message) => [message.role, message.content]);
  const items = rows.map(([name, text], index) => {
    const [isChosen, isLong] = [chosen === `${index}`, text.length > MOST_OPEN_CHARACTERS];
    const summary = h(
      "summary",
      null,
      h("strong", null, name),
      h("a.faint", { href: withOptions({ message: index }) }, `#${index + 1}`),
      isLong &&
        h(
          "span.faint",
          null,
          `${format.counted(text.length, "character")} · ${text.slice(0, 200)}`,
        ),
    );
    return h(
      isChosen ? "details.chosen" : "details",
      { "data-key": `${reply.scope} ${index}`, open: isChosen || !isLong },
      summary,
      h("pre", null, text),
    );
  });
  const count = format.counted(rows.length, reply.tools ? "tool definition" : "message");
  const card = parts.card(
    "Context",
    h("p.row", null, h("strong", null, count), parts.fidelityBadge(reply.fidelity)),
    caveats(reply.notes, rows.length === 0),
    items,
  );
  return { card, reply };
}
