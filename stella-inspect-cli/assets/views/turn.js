// A turn: its figures and tendencies, the files that it changed, and its replay call by call.

import { NotFound } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { split, to } from "../links.js";
import * as parts from "../parts.js";
import { conversation, endLink } from "./conversation.js";
import { changedFiles } from "./files.js";
import { marksOn } from "./marks.js";

/** @import { Place } from "../links.js" */
/** @import { View } from "../parts.js" */
/** @import { Gap, Tendencies } from "../replies.js" */

const TENDENCIES = [
  "retries",
  "retries_exhausted",
  "usage_incomplete",
  "provider_fallback",
  "loops",
  "loop_aborts",
  "budget_denied",
  "tool_denials",
  "compactions",
  "tokens_reclaimed",
  "speculation_discarded",
  "steered",
  "interrupts",
];
/** Those whose absence from the records is worth saying. */
const MISSED = ["retries", "loops", "compactions"];

/** @param {Place} place @returns {Promise<View>} */
export async function turnView(place) {
  const [replay, files] = await Promise.all([conversation(place), changedFiles(place)]);
  const { turn, session_turns } = replay.reply;
  if (!turn) throw new NotFound(`${place.address} names no turn`, []);
  const { name, session } = split(place.address);
  const neighbours = () => parts.neighbours(name, turn.turn, session_turns);
  const facts = format.dotted(
    turn.model,
    turn.execution_id !== null && `execution ${turn.execution_id}`,
    format.time(turn.started_at),
  );
  const head = h(
    "div",
    null,
    h("h1", null, `Turn ${turn.turn} of ${session_turns}`),
    h(
      "div.row",
      null,
      parts.outcomeBadge(turn),
      parts.turnMarks(turn),
      h("span.faint", null, facts),
      neighbours(),
    ),
    marksOn(replay.reply.marks, turn.address),
    parts.figures([
      ...parts.spend(turn),
      ["Calls", format.calls(turn)],
      ["Tool calls", format.count(turn.tool_calls)],
    ]),
  );
  const whole = h("a", { href: to(session, { at: turn.turn }) }, "Read it in the session");
  return {
    title: `Turn ${turn.turn}`,
    follows: replay.isAtEnd,
    body: [
      head,
      strip(turn.tendencies),
      files.card,
      parts.card("Replay", h("p.row.corner", null, endLink(replay)), replay.body),
      h("nav.row", { "aria-label": "Other turns", "data-key": "others" }, whole, neighbours()),
      parts.problems(replay.reply, ...files.replies),
    ],
  };
}

/** @param {Tendencies} tendencies @returns {Element} */
function strip(tendencies) {
  const gaps = /** @type {Record<string, Gap | undefined>} */ (tendencies.not_recorded);
  const counts = TENDENCIES.flatMap((key) => {
    // Where not every case is recorded, those that are give a lower bound.
    const value = tendencies[key] ?? gaps[key]?.at_least ?? 0;
    const kinds = typeof value === "number" ? [["", value]] : Object.entries(value);
    return kinds
      .filter(([, count]) => count)
      .map(([kind, count]) =>
        parts.badge(
          `${format.words(kind ? `${key}: ${kind}` : key)} ${format.atLeast(format.count(Number(count)), gaps[key])}`,
          "warn",
        ),
      );
  });
  const unknown = MISSED.filter((key) => gaps[key]?.at_least === 0);
  return h(
    "div.row",
    { "data-key": "tendencies", role: "group", "aria-label": "Tendencies" },
    counts.length > 0 ? counts : h("span.faint", null, "No incident is recorded."),
    unknown.length > 0 && h("span.faint", null, `Not recorded: ${unknown.join(", ")}.`),
  );
}
