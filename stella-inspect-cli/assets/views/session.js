// A session: what it changed, its context call by call and its conversation, beside its findings,
// turns and residue.

import { get, WHOLE } from "../api.js";
import { barChart } from "../charts.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { scope, split, to } from "../links.js";
import * as parts from "../parts.js";
import { table } from "../table.js";
import { atKey, conversation, endLink } from "./conversation.js";
import { changedFiles } from "./files.js";
import { marksCard, marksOn } from "./marks.js";
import { residue } from "./residue.js";

/** @import { Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { Place } from "../links.js" */
/** @import { View } from "../parts.js" */
/** @import { Finding, TurnRow } from "../replies.js" */

/** The other findings are folded. */
const FIRST_FINDINGS = 4;
const FIRST_TURNS = 15;

/** @param {Place} place @returns {Promise<View>} */
export async function sessionView(place) {
  const target = { ...scope(place), target: place.address, limit: 0, max_bytes: WHOLE };
  const [session, talk, files, timeline, cache, digest, commits] = await Promise.all([
    get("session", target),
    conversation(place),
    changedFiles(place),
    get("timeline", target),
    get("cache", target),
    get("digest", target),
    get("commits", target),
  ]);
  const empty = session.turns.length === 0 && h("p.faint", null, "It has no turns.");
  const beside = [
    findings(digest.findings),
    marksCard(talk.reply.marks),
    !empty && turns(session.turns),
    residue(session, commits),
  ];
  return {
    title: session.title || session.id,
    live: session.live ?? false,
    follows: talk.isAtEnd,
    body: [
      head(session),
      parts.sessionTabs(place.address),
      h(
        "div.session",
        { "data-key": "session" },
        h("div.stack", null, files.card, contextChart(timeline, cache)),
        h("aside", null, h("div.stack", null, beside)),
        parts.card("Conversation", h("p.row.corner", null, endLink(talk)), empty, talk.body),
      ),
      parts.problems(session, talk.reply, ...files.replies, cache, digest, commits),
    ],
  };
}

/** @param {Reply<"session">} session @returns {Element} */
function head(session) {
  const { totals } = session;
  const facts = format.dotted(
    session.workspace,
    session.branch,
    format.time(session.started_at_ms),
  );
  return h(
    "div",
    null,
    h("h1", null, session.title || session.id),
    h(
      "p.row",
      null,
      (session.status || session.summary || session.live || session.crashed) &&
        parts.statusBadge(session),
      parts.badge(session.agent),
      h("span.faint", null, facts),
      session.forked_from &&
        h("a", { href: to(session.forked_from) }, "forked from an earlier session"),
      session.turns.length > 0 && h("a.push", { href: atKey("1") }, "Read the conversation ↓"),
    ),
    marksOn(session.marks ?? [], session.address),
    parts.figures([
      ...parts.spend(totals),
      ["Turns", format.count(totals.turns)],
      ["Calls", format.calls(totals)],
      ["Tool calls", format.count(totals.tool_calls)],
      ["Tool errors", format.count(totals.tool_errors)],
    ]),
  );
}

/** @param {Reply<"timeline">} timeline @param {Reply<"cache">} cache @returns {Child} */
function contextChart(timeline, cache) {
  const misses = new Map(cache.rows.map((miss) => [miss.address, miss]));
  const bars = timeline.rows.map((point) => {
    const [{ turn, call }, miss] = [split(point.address), misses.get(point.address)];
    const cached = Math.min(point.cache_read_tokens, point.input_tokens);
    return {
      name: `Turn ${turn}, call ${call}`,
      values: [cached, point.input_tokens - cached],
      aside: !point.main,
      compaction: point.compacted,
      miss: miss?.lost_tokens,
      href: to(point.address),
      label: format.dotted(
        `${format.count(point.input_tokens)} in, ${format.count(point.cache_read_tokens)} cached`,
        !point.main && "not of the main conversation",
        point.compacted && "after a compaction",
        miss &&
          `cache miss: ${format.words(miss.cause)}, ${format.count(miss.lost_tokens)} tokens lost`,
      ),
    };
  });
  const name = "Context by call";
  return (
    bars.length > 0 &&
    parts.card(
      name,
      barChart({
        name,
        bars,
        show: format.compact,
        series: [
          ["cached", "within"],
          ["not cached", "whole"],
        ],
      }),
      bars.some((bar) => bar.aside) &&
        h("p.small", null, "Faint bars are sub-agents and summarisers."),
    )
  );
}

/** @param {TurnRow[]} rows @returns {Element} */
function turns(rows) {
  /** @type {(row: TurnRow) => Child} */
  const prompt = (row) => [
    parts.turnMarks(row),
    parts.tagLinks(row.marks),
    row.outcome !== "completed" && [parts.outcomeBadge(row), " "],
    h(
      "a.quiet",
      { href: atKey(`${row.turn}`) },
      (row.prompt || row.notification || `Turn ${row.turn}`).slice(0, 100),
    ),
  ];
  /** @type {(row: TurnRow) => boolean} */
  const isOwn = (row) => row.history !== "inherited";
  return parts.card(
    "Turns",
    table(
      "turns",
      rows,
      (row) => row.address,
      [
        [
          "#",
          "number",
          (row) =>
            h(
              "a",
              { href: to(row.address), "data-stop": true, "aria-label": `Turn ${row.turn}` },
              row.turn,
            ),
          (row) => row.turn,
        ],
        ["Prompt", "prose", prompt],
        ["Cost", "number", (row) => isOwn(row) && format.cost(row), (row) => row.cost_usd],
      ],
      FIRST_TURNS,
    ),
  );
}

/** The findings that matter come first, and the minor ones are folded. @param {Finding[]} all @returns {Element} */
function findings(all) {
  /** @type {(rows: Finding[]) => Element} */
  const list = (rows) =>
    h(
      "ul.plain.findings",
      null,
      rows.map((finding) =>
        h(
          "li",
          null,
          parts.badge(format.words(finding.kind), finding.minor ? "faint" : "warn"),
          " ",
          parts.addressLink(finding.address),
          h("div", null, finding.message),
        ),
      ),
    );
  const major = all.filter((finding) => !finding.minor);
  const rest = [...major.slice(FIRST_FINDINGS), ...all.filter((finding) => finding.minor)];
  const noun = major.length > FIRST_FINDINGS ? "more finding" : "minor finding";
  return parts.card(
    "Findings",
    major.length > 0
      ? list(major.slice(0, FIRST_FINDINGS))
      : h("p.faint", null, "Nothing stands out in the records."),
    rest.length > 0 &&
      h(
        "details.bare",
        null,
        h("summary.faint", null, format.counted(rest.length, noun)),
        list(rest),
      ),
  );
}
