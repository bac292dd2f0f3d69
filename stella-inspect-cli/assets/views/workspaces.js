// The workspaces, under their organisation and repository where those are known.

import { h } from "../dom.js";
import * as format from "../format.js";
import { url } from "../links.js";
import { badge, card, problems, rest } from "../parts.js";
import { table } from "../table.js";

/** @typedef {import("../parts.js").Row} Row */

/** @param {import("../api.js").Reply} reply @returns {import("../parts.js").View} */
export function workspacesView(reply) {
  const organisations = groupBy(reply.workspaces, (row) => row.organisation ?? "On this machine");
  const cards = organisations.map(([organisation, rows]) => {
    // A repository's id says something only where it is registered, or shared by two folders.
    const isGrouped = (/** @type {Row} */ row) =>
      row.repository &&
      (row.organisation ||
        rows.some((other) => other !== row && other.repository === row.repository));
    const repositories = groupBy(rows, (row) =>
      isGrouped(row) ? `Repository ${row.repository}` : "",
    );
    return card(
      organisation,
      repositories.map(([name, members]) => [
        name && h("h3", null, name),
        list(members, reply.current),
      ]),
    );
  });
  const lead =
    cards.length > 0
      ? h("a", { href: url("all"), "data-stop": true }, "All sessions, across workspaces")
      : [
          "No session names a workspace. ",
          h("a", { href: url("all") }, "See all sessions"),
          ", or run `inspect sources` to see where it looked.",
        ];
  return {
    title: "Workspaces",
    body: [
      h("div", null, h("h1", null, "Workspaces"), h("p", null, lead)),
      cards,
      rest(reply, "/workspaces"),
      problems(reply),
    ],
  };
}

/** @param {Row[]} rows @param {string | null} current @returns {import("../dom.js").Child} */
function list(rows, current) {
  return table("rows", rows, (row) => row.id, [
    [
      "Workspace",
      "",
      (row) => [
        h("a", { href: url(row.id), "data-stop": true }, format.folder(row.path)),
        " ",
        row.id === current && badge("current", "good"),
        !row.exists && badge("gone", "warn"),
      ],
    ],
    ["Path", "prose.faint", (row) => row.recorded],
    [
      "Sessions",
      "number",
      (row) =>
        Object.entries(row.sessions)
          .map(([agent, count]) => `${count} ${agent}`)
          .join(", "),
    ],
  ]);
}

/** @param {Row[]} rows @param {(row: Row) => string} key @returns {[string, Row[]][]} */
function groupBy(rows, key) {
  return [...new Set(rows.map(key))]
    .sort()
    .map((name) => [name, rows.filter((row) => key(row) === name)]);
}
