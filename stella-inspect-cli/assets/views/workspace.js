// A workspace: its totals, cost over time, sessions and tools, or the results of a search.

import { get, WHOLE } from "../api.js";
import { h } from "../dom.js";
import { period } from "../filters.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { card, figures, notes, problems, spend, statusBadge, tagLinks } from "../parts.js";
import { listing, table } from "../table.js";
import { costChart } from "./cost-chart.js";
import { searchResults } from "./search.js";
import { toolTable } from "./tools.js";

/** @import { Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */

const SESSIONS = 30;
const TOOLS = 10;

/** @type {import("./reports.js").Report} */
export async function overview(subject, place) {
  const words = place.options.q?.trim();
  if (words) return searchResults(subject, words);
  const [list, usage, tools, days] = await Promise.all([
    get("sessions", { ...subject, ...listing("sessions", SESSIONS) }),
    get("usage", { ...subject, by: "day,model", limit: 0, max_bytes: WHOLE }),
    get("tools", { ...subject, limit: 0 }),
    period(),
  ]);
  const { totals, unpriced_models: unpriced } = usage;
  const inRows = list.sessions.reduce((sum, row) => sum + (row.calls ?? 0), 0);
  const loose = list.omitted > 0 ? 0 : (totals.calls ?? 0) - inRows;
  return [
    figures([
      ...spend(totals),
      ["Sessions", format.count(list.sessions.length + list.omitted)],
      ["Calls", format.calls(totals)],
    ]),
    costChart(usage, days),
    card(
      "Sessions",
      sessions(list, place.workspace === "all"),
      loose > 0 &&
        h(
          "p.faint.small",
          null,
          `The totals also have ${format.counted(loose, "call")} that the agent filed under no session.`,
        ),
      unpriced.length > 0 &&
        h("p.warn.small", null, `No price is known for ${unpriced.join(", ")}.`),
    ),
    card("Tools", toolTable(tools, TOOLS)),
    problems(list, usage, tools),
  ];
}

/** @param {Reply<"sessions">} reply @param {boolean} showsWorkspace @returns {Child} */
function sessions(reply, showsWorkspace) {
  /** @type {(row: Reply<"sessions">["sessions"][number]) => string} */
  const folder = (row) => format.folder(row.project ?? row.workspace ?? "");
  return [
    table(
      "sessions",
      reply.sessions,
      (row) => `${row.agent} ${row.address}`,
      [
        [
          "Session",
          "prose",
          (row) => [
            tagLinks(row.marks),
            h(
              "a",
              { href: to(row.address), title: row.title, "data-stop": true },
              row.title || row.id,
            ),
            row.marks?.map(
              (mark) => mark.note && h("div.faint.small", { title: mark.note }, mark.note),
            ),
            h(
              "div.narrow",
              null,
              format.dotted(
                row.agent,
                showsWorkspace && folder(row),
                format.time(row.updated_at_ms),
              ),
              " ",
              (row.live || row.crashed) && statusBadge(row),
            ),
          ],
          (row) => row.title || row.id,
        ],
        [
          "Status",
          "wide",
          statusBadge,
          (row) => (row.liveness === "live" || row.crashed ? row.liveness : row.status),
        ],
        ["Agent", "wide", (row) => row.agent, (row) => row.agent],
        showsWorkspace && ["Workspace", "wide.short", folder, folder],
        [
          "Updated",
          "wide.faint",
          (row) => format.time(row.updated_at_ms),
          (row) => row.updated_at_ms,
        ],
        ["Turns", "number.wide", (row) => format.count(row.turns), (row) => row.turns],
        [
          "Input",
          "number.wide",
          (row) => format.tokens(row, "input_tokens"),
          (row) => row.input_tokens,
        ],
        ["Cost", "number", format.cost, (row) => row.cost_usd],
      ],
      SESSIONS,
      reply.omitted,
    ) || h("p.faint", null, "No session passes these filters."),
    reply.sessions.length > 0 && notes(reply.hints),
    reply.damaged > 0 &&
      h("p.warn", null, `${format.counted(reply.damaged, "registry record")} too damaged to list`),
  ];
}
