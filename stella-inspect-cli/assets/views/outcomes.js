// What came of the money: cost beside surviving lines, commits and pull requests.

import { get } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { inReplay, to } from "../links.js";
import { card, figures, problems, switcher } from "../parts.js";
import { listing, table } from "../table.js";

import { pathName } from "./files.js";

/** @import { Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @typedef {Reply<"outcomes">["rows"][number]} Row */
/** @typedef {Reply<"outcomes">["totals"]} Figures */

const ROWS = 30;

/** @param {Figures} row @returns {string} */
export function written(row) {
  return format.atLeast(format.count(row.lines_written), row.lines_are_lower_bounds);
}

/** @param {Figures} row @returns {string} */
export function surviving(row) {
  return row.lines_surviving === null ? "?" : `~${format.count(row.lines_surviving)}`;
}

/** @param {Figures} row @returns {string} */
function commits(row) {
  return format.atLeast(format.count(row.commits), row.commits_are_lower_bounds);
}

/** With no commit there is no ratio to be unknown. @param {Figures} row @returns {string} */
function perCommit(row) {
  return row.commits === 0
    ? "–"
    : format.atLeast(format.money(row.cost_per_commit_usd), row.cost_is_lower_bound);
}

/** @type {import("./reports.js").Report} */
export async function outcomesReport(subject, place) {
  const by = place.options.by ?? (place.address ? "file" : "session");
  const reply = await get("outcomes", { ...subject, by, ...listing("outcomes", ROWS) });
  const { totals } = reply;
  const choices = place.address ? ["file", "model"] : ["session", "model", "agent", "file"];
  return [
    figures([
      ["Cost", format.cost(totals)],
      ["Lines written", written(totals)],
      ["Surviving", surviving(totals)],
      ["Commits", commits(totals)],
      ["Reverted", format.count(totals.reverted)],
      ["Per commit", perCommit(totals)],
    ]),
    (totals.commits === null || totals.commits_are_lower_bounds) &&
      h(
        "p.faint.small",
        null,
        "Commits are unknown for sessions with no git repository that can be read.",
      ),
    card(
      "Outcomes",
      switcher(
        "Rows",
        "by",
        choices.map((choice) => [choice, `By ${choice}`]),
      ),
      list(reply) ||
        h("p.faint", null, by === "file" ? "No file was edited." : "There are no turns."),
      h(
        "p.faint.small",
        null,
        "Lines are those of recorded edits, and ~ survivors are matched by their text. ",
        totals.sessions_without_changes > 0 &&
          `The ratios leave out ${format.counted(totals.sessions_without_changes, "session")} with no edit and no commit. `,
        totals.commits_by_time_only
          ? `Time alone links ${format.counted(totals.commits_by_time_only, "commit")}. `
          : null,
      ),
    ),
    problems(reply),
  ];
}

/** @param {Reply<"outcomes">} reply @returns {Child} */
function list({ by, rows, omitted }) {
  const isFile = by === "file";
  /** @type {(row: Row) => string} */
  const name = (row) =>
    ({
      session: row.title || row.address || "in no session",
      model: row.model,
      agent: row.agent,
      file: row.file,
    })[by] ?? "?";
  /** @type {(row: Row) => Child} */
  const named = (row) => {
    const href =
      row.address && (by === "session" ? to(row.address) : isFile && inReplay(row.address));
    const text = row.file ? pathName(row.file) : name(row);
    return href ? h("a", { href, title: name(row), "data-stop": true }, text) : text;
  };
  /** @type {(title: string, key: "sessions" | "turns" | "tool_errors" | "edits" | "failed_edits" | "reverted") => import("../table.js").Column<Row>} */
  const counted = (title, key) => [
    title,
    "number.wide",
    (row) => format.count(row[key]),
    (row) => row[key],
  ];
  /** @type {(row: Row) => string} */
  const pulls = (row) =>
    row.pull_requests.map((pull) => format.dotted(`#${pull.number ?? "?"}`, pull.state)).join(", ");
  return table(
    "outcomes",
    rows,
    (row) => `${row.workspace} ${name(row)} ${row.address}`,
    [
      [`${by[0].toUpperCase()}${by.slice(1)}`, isFile ? "text" : "prose", named, name],
      by !== "session" && counted("Sessions", "sessions"),
      !isFile && ["Cost", "number", format.cost, (row) => row.cost_usd],
      isFile ? counted("Edits", "edits") : counted("Turns", "turns"),
      isFile ? counted("Failed", "failed_edits") : counted("Errors", "tool_errors"),
      ["Written", "number", written, (row) => row.lines_written],
      ["Surviving", isFile ? "number" : "number.wide", surviving, (row) => row.lines_surviving],
      ["Commits", "number.wide", commits, (row) => row.commits],
      counted("Reverted", "reverted"),
      !isFile && ["Per commit", "number.wide", perCommit, (row) => row.cost_per_commit_usd],
      rows.some((row) => row.pull_requests.length > 0) && [
        "Pull requests",
        "wide.short",
        pulls,
        (row) => row.pull_requests.length,
      ],
    ],
    ROWS,
    omitted,
  );
}
