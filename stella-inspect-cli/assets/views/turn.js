// A turn: its tendencies, its replay and the files that it changed.

import { get } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { showHunks } from "../hunks.js";
import { scope, split } from "../links.js";
import * as parts from "../parts.js";
import { events } from "./events.js";

/** @typedef {import("../api.js").Reply} Reply */
/** @typedef {import("../dom.js").Child} Child */
/** @typedef {import("../parts.js").Row} Row */

const TENDENCIES = [
  "retries", "retries_exhausted", "usage_incomplete", "provider_fallback", "loops", "loop_aborts",
  "budget_denied", "tool_denials", "compactions", "tokens_reclaimed", "speculation_discarded", "steered", "interrupts",
];
/** With more files than this, their diffs start closed. */
const MOST_OPEN_FILES = 8;

/** @param {import("../links.js").Place} place @returns {Promise<import("../parts.js").View>} */
export async function turnView(place) {
  const target = { ...scope(place), target: place.address };
  const [turn, changes] = await Promise.all([get("turn", target), get("changes", { ...target, word_diff: true })]);
  if (turn.found === false) return parts.absent(turn);
  const prompt = turn.prompt || turn.notification;
  const head = h("div", null,
    h("h1", null, `Turn ${turn.turn} of ${turn.session_turns}`),
    h("div.row", null, parts.outcomeBadge(turn), parts.turnMarks(turn),
      h("span.faint", null, format.dotted(turn.model, turn.execution_id && `execution ${turn.execution_id}`, format.time(turn.started_at))),
      parts.neighbours(split(turn.address).name, turn.turn, turn.session_turns)),
    parts.figures([...parts.spend(turn), ["Calls", format.count(turn.calls)], ["Tool calls", format.count(turn.tool_calls)]]));
  return {
    title: `Turn ${turn.turn}`,
    body: [
      head,
      strip(turn.tendencies),
      parts.card("Replay", prompt && h("div.said.person", null, prompt), parts.rest(turn, "/prompt"), events(turn, place.options)),
      parts.card("File changes", files(changes)),
      parts.problems(turn, changes),
    ],
  };
}

/** @param {Row} tendencies @returns {Element} */
function strip(tendencies) {
  const counts = TENDENCIES.flatMap((key) => {
    const value = tendencies[key];
    const kinds = value && typeof value === "object" ? Object.entries(value) : [["", value]];
    return kinds.filter(([, count]) => count > 0).map(([kind, count]) =>
      parts.badge(`${format.words(kind ? `${key}: ${kind}` : key)} ${format.count(count)}`, "warn"));
  });
  const unknown = ["retries", "loops", "compactions"].filter((key) => tendencies[key] === null);
  return h("div.row", { "data-key": "tendencies", role: "group", "aria-label": "Tendencies" },
    counts.length > 0 ? counts : h("span.faint", null, "No incident is recorded."),
    unknown.map((key) => parts.badge(`${key} unknown`)));
}

/** @param {Reply} changes @returns {Child} */
function files(changes) {
  /** @type {Row[]} */
  const rows = changes.files;
  const list = rows.map((file, index) => h("details", { "data-key": file.path, open: rows.length <= MOST_OPEN_FILES },
    h("summary", null,
      h("code", null, file.old_path ? `${file.old_path} → ${file.path}` : file.path),
      h("span.faint", null, file.status),
      file.added != null && [h("span.good", null, `+${file.added}`), h("span.bad", null, `−${file.removed}`)],
      parts.fidelityBadge(file.fidelity)),
    file.reason && h("div.faint", null, file.reason),
    showHunks(changes, `/files/${index}/hunks`, file.hunks) ||
      (!file.reason && h("div.faint", null, file.binary ? "It is a binary file." : "No line changed."))));
  return [
    (changes.gaps ?? [changes.note]).map((/** @type {string} */ gap) => h("p.warn", null, gap)),
    rows.length > 0 ? list : h("p.faint", null, "No change to a file is recorded."),
    parts.rest(changes, "/files"),
  ];
}
