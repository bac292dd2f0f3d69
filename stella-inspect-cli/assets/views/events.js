// The events of a turn, readable like a conversation.

import { h } from "../dom.js";
import * as format from "../format.js";
import { split, to } from "../links.js";
import { badge, rest } from "../parts.js";

/** @typedef {import("../dom.js").Child} Child */
/** @typedef {import("../parts.js").Row} Row */

/** Bookkeeping that the file changes already show. */
const UNSHOWN = new Set(["edit", "sighting", "checkpoint", "file_change"]);
const GRAVE = new Set(["error", "retries_exhausted", "budget_denied"]);
const QUIET = new Set(["injection", "reasoning", "note"]);

/** @param {import("../api.js").Reply} turn @param {Record<string, string>} options @returns {Child} */
export function events(turn, options) {
  /** @type {Row[]} */
  const rows = turn.events;
  /** @type {Map<string, Row>} */
  const calls = new Map(turn.rows.map((/** @type {Row} */ call) => [call.address, call]));
  const shown = rows.map((event, index) => {
    if (UNSHOWN.has(event.type) || event.routine) return null;
    const isChosen = options.event === `${index}` || (event.type === "call" && options.call === `${event.number}`);
    const classes = [event.actor && "sub", event.parent && "nested", isChosen && "chosen"].filter(Boolean);
    const isOpen = isChosen || (options.call != null && split(event.address).call === options.call);
    const own = to(turn.address, { event: index });
    const body = event.type === "call" ? call(calls.get(event.address) ?? event)
      : event.type === "tool" ? tool(event, own, isOpen)
      : event.type === "reply" ? h("div.said", null, event.text)
      : event.by_person ? h("div.said.person", null, event.text)
      : incident(event);
    return h(`div.event.${classes.join(".")}`, { "data-key": index }, body, rest(turn, `/events/${index}`, true));
  });
  return [shown, rest(turn, "/events")];
}

/** @param {Row} row @returns {Element} */
function call(row) {
  const usage = row.input_tokens == null ? "usage not recorded"
    : `${format.compact(row.input_tokens)} in (${format.compact(row.cache_read_tokens)} cached), ${format.compact(row.output_tokens)} out`;
  return h("div.call.row", null,
    h("a", { href: to(row.address), "data-stop": true }, h("strong", null, `Call ${split(row.address).call}`)),
    row.call_role && row.call_role !== "worker" && badge(row.call_role, "other"),
    row.cut && badge("cut", "warn"),
    h("span.faint", null, format.dotted(row.model, usage, row.cost_usd != null && format.money(row.cost_usd))));
}

/** @param {Row} event @param {string} href @param {boolean} open @returns {Element} */
function tool(event, href, open) {
  const outcome = event.outcome === "unfinished" ? "no result" : event.outcome;
  return h("details", { open },
    h("summary", null,
      h("strong", null, event.name),
      event.outcome !== "ok" && badge(event.exit_code ? `exit ${event.exit_code}` : outcome, ["failed", "denied"].includes(outcome) ? "bad" : "warn"),
      h("code", null, event.subject || event.input.slice(0, 200)),
      event.duration_ms != null && h("span.faint", null, format.duration(event.duration_ms))),
    h("pre", null, spelled(event.input)),
    event.output && h("pre.faint", null, event.output),
    h("div", null, h("a", { href }, "Link to this tool call")));
}

/** A tool's arguments with their strings decoded. @param {string} input @returns {string} */
function spelled(input) {
  try {
    const fields = JSON.parse(input);
    if (fields?.constructor !== Object) return input;
    const lines = Object.entries(fields).map(([name, value]) => {
      const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
      return `${name}:${text.includes("\n") ? "\n" : " "}${text}`;
    });
    return lines.join("\n") || input;
  } catch {
    return input;
  }
}

/** Anything else: a line that opens to its text. @param {Row} event @returns {Element} */
function incident(event) {
  const text = event.text || event.reason || event.evidence || event.brief || event.summary || event.outcome || "";
  const detail = format.dotted(
    event.label, event.name, event.kind, event.subject, event.status && `${event.status}`, event.aborted && "turn aborted",
    event.before_tokens != null && `${format.compact(event.before_tokens)} → ${format.compact(event.after_tokens)} tokens`,
    event.limit_usd != null && `${format.money(event.spent_usd)} of ${format.money(event.limit_usd)}`,
    event.from && `${event.from} → ${event.to}`);
  const tone = GRAVE.has(event.type) ? "bad" : QUIET.has(event.type) ? "faint" : event.type === "sub_agent" ? "other" : "warn";
  const line = [badge(format.words(event.type), tone), detail && h("span", null, detail)];
  if (!text) return h("p.row", null, line);
  return h("details", null, h("summary", null, line, h("span.faint", null, text.slice(0, 200))), h("pre", null, text));
}
