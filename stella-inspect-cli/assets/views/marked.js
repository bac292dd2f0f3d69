// The sessions, turns and calls that `inspect mark` has tagged or noted.

import { get } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { addressLink, badge, card, problems, tagLinks } from "../parts.js";
import { listing, table } from "../table.js";

const ROWS = 50;

/** @type {import("./reports.js").Report} */
export async function marksReport(subject) {
  const reply = await get("marks", { ...subject, ...listing("marks", ROWS) });
  const list = table(
    "marks",
    reply.marks,
    (mark) => `${mark.agent} ${mark.marked_as}`,
    [
      [
        "What",
        "text",
        (mark) => [
          addressLink(mark.address),
          " ",
          !mark.found && badge("its record is gone", "warn"),
          h("div.faint.small", null, mark.label),
          mark.note && h("p", null, mark.note),
        ],
        (mark) => mark.label,
      ],
      ["Tags", "tags", (mark) => tagLinks([mark]), (mark) => mark.tags[0]],
      [
        "Marked",
        "wide.faint",
        (mark) => format.time(mark.marked_at),
        (mark) => mark.marked_at && Date.parse(mark.marked_at),
      ],
    ],
    ROWS,
    reply.omitted,
  );
  const how = [
    "Nothing is marked here. ",
    h("code", null, "inspect mark TARGET --tag T"),
    " marks a session, turn or call.",
  ];
  return [card("Marks", list || h("p.faint", null, how)), problems(reply)];
}
