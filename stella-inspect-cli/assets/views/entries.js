// How each entry of a conversation looks.

import { h } from "../dom.js";
import * as format from "../format.js";
import { lazy } from "../lazy.js";
import { here, split, to } from "../links.js";
import { markdown } from "../markdown.js";
import { badge, outcomeBadge, turnMarks } from "../parts.js";
import { pathName } from "./files.js";
import { marksOn } from "./marks.js";

/** @import { Child } from "../dom.js" */
/** @import { CallRow, Entry, MarkRow, Shown, ShownLine, SubAgentWork, TurnRow } from "../replies.js" */
/** @import { Loaded } from "./conversation.js" */
/** @typedef {Extract<Shown, {type: "step"}>} Step */
/** @typedef {{isChosen: boolean, isOpen: boolean, work: Loaded | null, marks: MarkRow[]}} State */

/** A longer prompt shows only its start, until it is opened. */
const PROMPT_LINES = 12;
const PROMPT_CHARACTERS = 700;

/** @param {Entry} entry @param {State} state @returns {Element} */
export function entryView(entry, state) {
  const { shown, key } = entry;
  const body =
    shown.type !== "step"
      ? part(shown, key)
      : entry.work
        ? subAgent(entry, shown, entry.work, state)
        : step({ ...shown, open: shown.open || state.isOpen }, key, linkTo(entry));
  const marks = marksOn(state.marks, entry.address);
  return h(`div.entry.${state.isChosen ? "chosen" : ""}`, { "data-key": key }, body, marks);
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
      return step(shown, key);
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
  const size = call.context_tokens != null && `context of ${format.compact(call.context_tokens)}`;
  const usage =
    call.input_tokens === null
      ? size || "usage not recorded"
      : `${input} in (${cached} cached), ${output} out`;
  const isCharged = call.cost_usd !== null || call.credits != null;
  return h(
    "div.row.call",
    null,
    h("a", { href: to(call.address), "data-stop": true }, `Call ${split(call.address).call}`),
    call.call_role !== "worker" && badge(call.call_role, "other"),
    call.cut && badge("cut", "warn"),
    h("span.small", null, format.dotted(call.model, usage, isCharged && format.cost(spend))),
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

/** A link to an entry among the calls of its turn. @param {Entry} entry @returns {Element} */
function linkTo({ key, address }) {
  const { name, turn, call } = split(address);
  const place = call ? `call ${call}` : `turn ${turn}`;
  const attributes = { href: to(`${name}:${turn}`, { at: key }), title: "Link to this step" };
  return h("a.where", attributes, split(here().address).turn ? "#" : place);
}

/** @param {Entry} entry @param {Step} shown @param {SubAgentWork} counts @param {State} state @returns {Element} */
function subAgent(entry, shown, { tool_calls, tool_errors }, { isOpen, work }) {
  const failed = tool_errors > 0 && `${format.count(tool_errors)} failed`;
  const status = format.dotted(shown.status, format.counted(tool_calls, "tool call"), failed);
  /** @type {(type: Shown["type"]) => Child} */
  const all = (type) => shown.body.map((each) => each.type === type && part(each, entry.key));
  // Its report is its last reply, where that is recorded.
  const hasReport = work?.isAtEnd && work.reply.entries.at(-1)?.shown.type === "prose";
  const body = [
    all("excerpt"),
    work?.body ?? h("p.faint", null, "reading…"),
    !hasReport && all("prose"),
  ];
  return h(
    "details.step.agent",
    { open: isOpen, ...lazy(entry.key, Boolean(work)) },
    h("summary", null, stepLine({ ...shown, status, tone: "plain" }), linkTo(entry)),
    h("div.body", null, body),
  );
}

/** @param {Step} shown @param {string} key That of its entry. @param {Child} [link] @returns {Element} */
function step(shown, key, link) {
  const hasFailed = shown.tone === "bad" || shown.status_tone === "bad";
  const classes = ["step", shown.nested && "nested", hasFailed && "failed"]
    .filter(Boolean)
    .join(".");
  const [line, body] = [[stepLine(shown), link], shown.body.map((each) => part(each, key))];
  if (body.length === 0) return h(`div.${classes}`, null, h("div.summary", null, line));
  const summary = h("summary", null, line);
  return h(`details.${classes}`, { open: shown.open }, summary, h("div.body", null, body));
}

/** @param {Step} shown @returns {Child} */
function stepLine({ name, tone, subject, status, status_tone }) {
  const isPath = !/\s|:\/\//.test(subject) && /[\\/.]/.test(subject);
  return [
    h(`span.name.${tone}`, null, name),
    isPath
      ? h("span.subject", null, pathName(subject))
      : h(`span.subject.clipped.${tone === "accent" ? "typed" : "faint"}`, null, subject),
    status && h(`span.status.${status_tone}`, null, status),
  ];
}
