// A call: what changed since its baseline, and what it was sent.

import { get } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { showHunks } from "../hunks.js";
import { inReplay, scope, split, to, withOptions } from "../links.js";
import * as parts from "../parts.js";

/** @typedef {import("../api.js").Reply} Reply */
/** @typedef {import("../dom.js").Child} Child */
/** @typedef {import("../parts.js").Row} Row */

/** @type {[string, string][]} */
const SCOPES = [["all", "All"], ["system", "System"], ["user", "User"], ["assistant", "Assistant"], ["tool", "Tool results"], ["tools", "Tool definitions"]];
/** @type {[string, string][]} */
const BASES = [["prev", "Previous call"], ["first", "First call"], ["prompt", "Prompt"]];
/** A longer message starts closed. */
const MOST_OPEN_CHARACTERS = 1500;

/** @param {import("../links.js").Place} place @returns {Promise<import("../parts.js").View>} */
export async function callView(place) {
  const { view, base, only } = place.options;
  const { name, turn, call } = split(place.address);
  const target = { ...scope(place), target: place.address, only };
  const showsContext = view === "context";
  const [calls, reply] = await Promise.all([
    get("turn", { ...scope(place), target: `${name}:${turn}`, part: "/rows" }),
    showsContext ? get("execution-context", target) : get("execution-context-diff", { ...target, base, word_diff: true }),
  ]);
  if (reply.found === false) return parts.absent(reply);
  /** @type {Row} */
  const row = calls.value.find((/** @type {Row} */ each) => each.address === reply.address) ?? {};
  const total = calls.cuts[0]?.total ?? calls.value.length;
  const head = h("div", null,
    h("h1", null, `Turn ${turn}, call ${call} of ${total}`),
    h("div.row", null, row.actor && parts.badge("sub-agent", "other"), row.cut && parts.badge("cut", "warn"),
      h("span.faint", null, format.dotted(row.model, row.call_role, format.time(row.at))),
      h("a", { href: inReplay(place.address) }, "See its reply"),
      parts.neighbours(`${name}:${turn}`, Number(call), total)),
    parts.figures(parts.spend(row)));
  const switches = h("div.row", null,
    parts.switcher("View", "view", [["diff", "What changed"], ["context", "Context"]]),
    !showsContext && parts.switcher("Baseline", "base", BASES),
    parts.switcher("Scope", "only", SCOPES));
  return {
    title: `Turn ${turn}, call ${call}`,
    body: [head, switches, showsContext ? context(reply, place.options.message) : diff(reply, base ?? "prev"), parts.problems(reply)],
  };
}

/** @param {Reply} reply @param {string} asked @returns {Element} */
function diff(reply, asked) {
  const summary = reply.changed === null ? h("strong.warn", null, `The records cannot tell what changed in ${reply.scope}`)
    : !reply.changed ? h("strong", null, `No change in ${reply.scope}`)
    : [h("strong.good", null, `+${format.count(reply.added)}`), h("strong.bad", null, `−${format.count(reply.removed)}`), `lines in ${reply.scope}`];
  const base = reply.base_address ? h("a", { href: to(reply.base_address) }, reply.base_label) : `the ${reply.base_label}`;
  return parts.card("What changed",
    h("p.row", null, summary, parts.fidelityBadge(reply.fidelity)),
    h("p.faint", null, "Against ", base, reply.base !== asked && ", since the conversation has no earlier call", "."),
    reply.model_changed && h("p.warn", null, `The model changed from ${reply.model_changed.join(" to ")}.`),
    reply.tools_changed && h("p.warn", null, "The ", h("a", { href: withOptions({ only: "tools" }) }, "tool definitions"), " changed."),
    parts.notes(reply.notes),
    showHunks(reply, "/hunks", reply.hunks));
}

/** @param {Reply} reply @param {string | undefined} chosen @returns {Element} */
function context(reply, chosen) {
  const list = reply.tools ? "tools" : "messages";
  /** @type {Row[]} */
  const rows = reply[list];
  const items = rows.map((row, index) => {
    const [text, isChosen] = [row.content ?? row.definition, chosen === `${index}`];
    return h(isChosen ? "details.chosen" : "details", { "data-key": `${reply.scope} ${index}`, open: isChosen || text.length <= MOST_OPEN_CHARACTERS },
      h("summary", null, h("strong", null, row.role ?? row.name), h("a.faint", { href: withOptions({ message: index }) }, `#${index + 1}`),
        text.length > MOST_OPEN_CHARACTERS && h("span.faint", null, `${format.count(text.length)} characters · ${text.slice(0, 200)}`)),
      h("pre", null, text, parts.rest(reply, `/${list}/${index}`, true)));
  });
  const total = reply.cuts.find((cut) => cut.part === `/${list}`)?.total ?? rows.length;
  return parts.card("Context",
    h("p.row", null, h("strong", null, format.counted(total, reply.tools ? "tool definition" : "message")), parts.fidelityBadge(reply.fidelity)),
    parts.notes(reply.notes), items, parts.rest(reply, `/${list}`));
}
