// How each entry of a conversation looks.

import { h } from "../dom.js";
import * as format from "../format.js";
import { lazy } from "../lazy.js";
import { split, to } from "../links.js";
import { markdown } from "../markdown.js";
import { badge, outcomeBadge, turnMarks } from "../parts.js";
import { pathName } from "./files.js";

/** @import { Child } from "../dom.js" */
/** @import { CallRow, Entry, Shown, ShownLine, TurnRow } from "../replies.js" */
/** @import { Loaded } from "./conversation.js" */
/** @typedef {Extract<Shown, {type: "step"}>} Step */
/** @typedef {{isChosen: boolean, isOpen: boolean, work: Loaded | null}} State */

/** A longer prompt shows only its start, until it is opened. */
const PROMPT_LINES = 12;
const PROMPT_CHARACTERS = 1200;

/** @param {Entry} entry @param {State} state @returns {Element} */
export function entryView(entry, state) {
  const { shown, key } = entry;
  const body = shown.type === "step" ? topStep(entry, shown, state) : part(shown, key);
  return h(`div.entry.${state.isChosen ? "chosen" : ""}`, { "data-key": key }, body);
}

/** @param {Shown} shown @param {string} key That of its entry. @returns {Child} */
function part(shown, key) {
  switch (shown.type) {
    case "turn":
      return turnHeading(shown.turn);
    case "call":
      return callHeading(shown.call);
    case "prompt":
      return prompt(shown.text);
    case "prose":
      return markdown(shown.blocks);
    case "step":
      return step(
        shown,
        shown.body.map((each) => part(each, key)),
      );
    case "excerpt": {
      const all = h("button.whole", { type: "button", "data-whole": key }, "Show all");
      return h(
        "div.excerpt",
        null,
        h(shown.diff ? "pre.diff" : "pre", null, lines(shown.lines, shown.diff)),
        shown.cut && all,
      );
    }
  }
}

/** @param {TurnRow} turn @returns {Element} */
function turnHeading(turn) {
  const isPaid = turn.history !== "inherited" && turn.steps > 0;
  const facts = format.dotted(
    turn.started_at && format.time(turn.started_at),
    turn.model,
    isPaid && format.counted(turn.steps, "call"),
    isPaid && format.cost(turn),
  );
  return h(
    "div.row.turn",
    null,
    h("h3", null, h("a", { href: to(turn.address), "data-stop": true }, `Turn ${turn.turn}`)),
    turnMarks(turn),
    turn.outcome !== "completed" && outcomeBadge(turn),
    h("span.small", null, facts),
  );
}

/** The figures of one call, in the form that marks lower bounds. @param {CallRow} call @returns {format.Spend} */
export function spendOf(call) {
  return { ...call, calls_with_partial_output: Number(call.output_is_lower_bound ?? 0) };
}

/** @param {CallRow} call @returns {Element} */
function callHeading(call) {
  const spend = spendOf(call);
  const [input, cached, output] = /** @type {const} */ ([
    "input_tokens",
    "cache_read_tokens",
    "output_tokens",
  ]).map((key) => format.tokens(spend, key));
  const usage =
    call.input_tokens === null
      ? "usage not recorded"
      : `${input} in (${cached} cached), ${output} out`;
  return h(
    "div.row.call",
    null,
    h("a", { href: to(call.address), "data-stop": true }, `Call ${split(call.address).call}`),
    call.call_role !== "worker" && badge(call.call_role, "other"),
    call.cut && badge("cut", "warn"),
    h(
      "span.small",
      null,
      format.dotted(call.model, usage, call.cost_usd !== null && format.cost(spend)),
    ),
  );
}

/** @param {string} text @returns {Element} */
function prompt(text) {
  const start = text.slice(0, PROMPT_CHARACTERS).split("\n", PROMPT_LINES).join("\n");
  if (text.length < 1.25 * start.length) return h("div.prompt", null, text);
  // It breaks at the end of a line, or else of a word.
  const end =
    text[start.length] === "\n"
      ? start.length
      : Math.max(start.lastIndexOf("\n"), start.lastIndexOf(" "), 0);
  const rest = text.slice(end).trimStart();
  const summary = h("summary.faint", null, format.counted(rest.length, "more character"));
  return h(
    "div.prompt",
    null,
    text.slice(0, end).trimEnd(),
    h("details.bare", null, summary, h("div", null, rest)),
  );
}

/** One element for each run of lines in one tone, or in a diff for each line.
 * @param {ShownLine[]} all @param {boolean} isDiff @returns {Child} */
function lines(all, isDiff) {
  /** @type {ShownLine[]} */
  const runs = [];
  for (const { tone, text } of all) {
    const last = runs.at(-1);
    if (last?.tone === tone && !isDiff) last.text += `${text}\n`;
    else runs.push({ tone, text: `${text}\n` });
  }
  const shown = isDiff && runs[0]?.text === "@@\n" ? runs.slice(1) : runs;
  return shown.map(({ tone, text }) =>
    h(tone === "bad" && !isDiff ? "mark" : `span.${tone}`, null, text),
  );
}

/** A step that is an entry: it has a link of its own, and can hold a sub-agent's work.
 * @param {Entry} entry @param {Step} shown @param {State} state @returns {Element} */
function topStep({ key, address, work: counts }, shown, { isOpen, work }) {
  const { name, turn, call } = split(address);
  const link = h(
    "a.where",
    { href: to(`${name}:${turn}`, { at: key }), title: "Show it among the calls of its turn" },
    call ? `call ${call}` : `turn ${turn}`,
  );
  // A sub-agent's report is its last reply, where that is recorded.
  const hasReport = work?.isAtEnd && work.reply.entries.at(-1)?.shown.type === "prose";
  const [reports, others] = [true, false].map((isProse) =>
    shown.body.filter((each) => (each.type === "prose") === isProse).map((each) => part(each, key)),
  );
  const open = shown.open || isOpen;
  if (!counts)
    return step(
      { ...shown, open },
      shown.body.map((each) => part(each, key)),
      link,
    );
  const status = format.dotted(
    shown.status,
    format.counted(counts.tool_calls, "tool call"),
    counts.tool_errors > 0 && `${format.count(counts.tool_errors)} failed`,
  );
  const body = [others, work?.body ?? h("p.faint", null, "reading…"), !hasReport && reports];
  return h(
    "details.step.agent",
    { open: isOpen, ...lazy(key, Boolean(work)) },
    h("summary", null, stepLine({ ...shown, status }), link),
    h("div.body", null, body),
  );
}

/** @param {Step} shown @param {Child[]} body @param {Child} [link] @returns {Element} */
function step(shown, body, link) {
  const classes = `step.${shown.nested ? "nested" : ""}.${[shown.tone, shown.status_tone].includes("bad") ? "failed" : ""}`;
  if (body.length === 0)
    return h(`div.${classes}`, null, h("div.summary", null, stepLine(shown), link));
  return h(
    `details.${classes}`,
    { open: shown.open },
    h("summary", null, stepLine(shown), link),
    h("div.body", null, body),
  );
}

/** @param {Step} shown @returns {Child} */
function stepLine({ name, tone, subject, status, status_tone }) {
  const isPath = /^[^\s:]*(:\\)?[^\s:]*$/.test(subject) && /[\\/.]/.test(subject);
  return [
    h(`span.name.${tone}`, null, name),
    isPath
      ? h("span.subject", null, pathName(subject))
      : h(`span.subject.clipped.${tone === "accent" ? "typed" : "faint"}`, null, subject),
    status && h(`span.status.${status_tone}`, null, status),
  ];
}
