// The workspaces, with what each cost and when it was last active, and a search of them all.

import { get, WHOLE } from "../api.js";
import { h } from "../dom.js";
import { chosenFilters, filterBar, filterParams, period, searchBox } from "../filters.js";
import * as format from "../format.js";
import { here, url } from "../links.js";
import { badge, card, problems } from "../parts.js";
import { table } from "../table.js";
import { searchResults } from "./search.js";

/** @import { Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { Listed } from "../replies.js" */

const ROWS = 100;

/** @param {Reply<"workspaces">} site @returns {Promise<import("../parts.js").View>} */
export async function workspacesView(site) {
  const text = here().options.q?.trim();
  const subject = { all: true, ...filterParams() };
  const [reply, days, results] = await Promise.all([
    get("workspaces", { ...subject, totals: true, max_bytes: WHOLE }),
    period(),
    text && searchResults(subject, text),
  ]);
  const words = text?.toLowerCase().split(/\s+/) ?? [];
  const rows = reply.workspaces
    .filter((row) =>
      words.every((word) =>
        format.dotted(row.recorded, row.organisation).toLowerCase().includes(word),
      ),
    )
    .sort((a, b) => (b.updated_at_ms ?? 0) - (a.updated_at_ms ?? 0));
  const agents = site.workspaces.flatMap((row) => Object.keys(row.sessions));
  const all = h(
    "a",
    { href: url("all", "", chosenFilters()), "data-stop": true },
    "All sessions, across workspaces",
  );
  const none =
    site.workspaces.length > 0
      ? "No workspace passes these filters."
      : "No session names a workspace. Run `inspect sources` to see where it looked.";
  return {
    title: "Workspaces",
    live: Boolean(here().options.live),
    body: [
      h("div", null, h("h1", null, "Workspaces"), h("p", null, all)),
      filterBar(site, days, agents, searchBox("A workspace, or words from any session")),
      (rows.length > 0 || !text) &&
        card("Workspaces", list(rows, site.current) || h("p.faint", null, none)),
      results,
      !text && problems(reply),
    ],
  };
}

/** @param {Listed[]} rows @param {string | null} current @returns {Child} */
function list(rows, current) {
  /** @type {(row: Listed) => number} */
  const sessions = (row) => Object.values(row.sessions).reduce((sum, count) => sum + count, 0);
  /** @type {(row: Listed) => string} */
  const agents = (row) => Object.keys(row.sessions).join(", ");
  /** @type {(row: Listed) => string} */
  const active = (row) => (sessions(row) > 0 ? format.time(row.updated_at_ms) : "");
  /** @type {(row: Listed) => string} */
  const owner = (row) => format.dotted(row.organisation, row.repository);
  return table(
    "workspaces",
    rows,
    (row) => row.id,
    [
      [
        "Workspace",
        "text",
        (row) => [
          h(
            "a",
            { href: url(row.id, "", chosenFilters()), "data-stop": true },
            format.folder(row.path),
          ),
          " ",
          row.id === current && badge("current", "good"),
          h(
            "div.faint.small",
            null,
            row.recorded,
            !row.exists && h("span", { title: "The folder is not on this machine" }, " · gone"),
          ),
          h(
            "div.narrow",
            null,
            format.dotted(format.counted(sessions(row), "session"), agents(row), active(row)),
          ),
        ],
        (row) => format.folder(row.path),
      ],
      rows.some((row) => row.organisation) && [
        "Repository",
        "wide.faint",
        owner,
        (row) => owner(row) || null,
      ],
      ["Agents", "wide", agents, agents],
      ["Last active", "wide.faint", active, (row) => row.updated_at_ms],
      ["Sessions", "number.wide", (row) => format.count(sessions(row)), sessions],
      ["Cost", "number", (row) => format.cost(row.totals ?? {}), (row) => row.totals?.cost_usd],
    ],
    ROWS,
  );
}
