// Which turn and prompt wrote each line of a file, and the files to choose from.

import { get, getIfFound, NotFound, WHOLE } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { inReplay, to, url } from "../links.js";
import { addressLink, card, fidelityBadge, notes, problems, rest } from "../parts.js";
import { listing, table } from "../table.js";
import { pathName } from "./files.js";
import { surviving, written } from "./outcomes.js";

/** @import { Params, Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { BlamedLine } from "../replies.js" */

const FILES = 50;
const COLOURS = 10;

/** @type {import("./reports.js").Report} */
export async function blameReport(subject, place) {
  const { path, ignore_all_space } = place.options;
  const form = h(
    "form.row.filters",
    { "data-key": "blame" },
    h("input", {
      type: "search",
      name: "path",
      value: path,
      placeholder: "A file's path in the workspace",
      "aria-label": "File",
    }),
    h(
      "label",
      null,
      h("input", {
        type: "checkbox",
        name: "ignore_all_space",
        value: "true",
        checked: Boolean(ignore_all_space),
      }),
      " Ignore white space",
    ),
  );
  if (!path) return [!subject.all && form, await files(subject)];
  const reply = await getIfFound("blame", { ...subject, path, ignore_all_space, limit: 0 });
  if (reply instanceof NotFound)
    return [form, card("Not found", h("p.bad", null, reply.message), notes(reply.hints))];
  return [
    form,
    card(
      reply.path,
      h("div.small", null, notes(reply.hints)),
      doubts(reply),
      lines(reply),
      rest(reply, "/lines"),
    ),
    problems(reply),
  ];
}

/** @param {Params} subject @returns {Promise<Child>} */
async function files(subject) {
  const [reply, site] = await Promise.all([
    get("outcomes", { ...subject, by: "file", ...listing("files", FILES) }),
    subject.all ? get("workspaces", { max_bytes: WHOLE }) : null,
  ]);
  /** @type {(row: Reply<"outcomes">["rows"][number]) => Child} */
  const link = ({ file = "", workspace }) => {
    const options = { view: "blame", path: file };
    const id = site?.workspaces.find(({ path, recorded }) =>
      [path, recorded].includes(workspace ?? ""),
    )?.id;
    const href = site ? id && url(id, "", options) : to("", options);
    return [
      href ? h("a", { href, "data-stop": true }, pathName(file)) : pathName(file),
      site && h("div.faint.small", null, workspace),
    ];
  };
  return [
    card(
      "Edited files",
      table(
        "files",
        reply.rows,
        (row) => `${row.workspace} ${row.file}`,
        [
          ["File", "text", link, (row) => row.file],
          ["Sessions", "number.wide", (row) => format.count(row.sessions), (row) => row.sessions],
          ["Edits", "number", (row) => format.count(row.edits), (row) => row.edits],
          ["Written", "number", written, (row) => row.lines_written],
          ["Surviving", "number.wide", surviving, (row) => row.lines_surviving],
        ],
        FILES,
        reply.omitted,
      ) || h("p.faint", null, "No edit of a file is recorded."),
    ),
    problems(reply),
  ];
}

/** The lines in runs, each beside the turn that wrote it. @param {Reply<"blame">} reply @returns {Child} */
function lines({ lines, turns }) {
  /** @type {BlamedLine[][]} */
  const runs = [];
  for (const line of lines) {
    const last = runs.at(-1);
    if (last?.[0].address === line.address && last[0].fidelity === line.fidelity) last.push(line);
    else runs.push([line]);
  }
  const shown = runs.map((run) => {
    const at = turns.findIndex((turn) => turn.address === run[0].address);
    const turn = turns[at];
    const writer = turn
      ? [
          h(
            "a",
            { href: inReplay(turn.address), title: turn.prompt, "data-stop": true },
            turn.prompt || turn.address,
          ),
          h(
            "span.faint",
            null,
            format.dotted(
              run[0].fidelity !== "exact" && run[0].fidelity,
              turn.agent,
              format.time(turn.started_at),
            ),
          ),
        ]
      : h("span.faint", null, "no recorded turn");
    const code = run.map((line) =>
      h(
        "div",
        null,
        h("span.faint", null, line.line),
        h("span", null, line.text.replace(/\r$/, "")),
      ),
    );
    return h(
      `div.run.${turn ? `series-${at % COLOURS}` : ""}`,
      null,
      h("div.writer", null, writer),
      h("div.source", null, code),
    );
  });
  return shown.length > 0 ? h("div.blame", null, shown) : h("p.faint", null, "It is empty.");
}

/** @param {Reply<"blame">} reply @returns {Child} */
function doubts({ doubts }) {
  const items = doubts.map((doubt) =>
    h(
      "li",
      null,
      addressLink(doubt.address),
      " ",
      fidelityBadge(doubt.fidelity),
      " ",
      doubt.reason,
    ),
  );
  const summary = `${format.counted(doubts.length, "change")} not known exactly: some lines may be blamed wrongly`;
  return (
    doubts.length > 0 &&
    h("details", null, h("summary.warn", null, summary), h("ul.plain", null, items))
  );
}
