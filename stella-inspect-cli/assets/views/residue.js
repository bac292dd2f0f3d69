// What a session used and left behind.

import { h } from "../dom.js";
import * as format from "../format.js";
import { addressLink, badge, card } from "../parts.js";

/** @import { Child } from "../dom.js" */
/** @import { CommitList, SessionDetail } from "../replies.js" */

/** @param {string} text @returns {Child} */
function aside(text) {
  return [" ", h("span.faint", null, text)];
}

/** There is no card if there is nothing to list.
 * @param {SessionDetail} session @param {CommitList} commits @returns {Child} */
export function residue(session, commits) {
  /** @type {[title: string, items: Child[]][]} */
  const sections = [
    ["Lessons", session.lessons.map((row) => [row.content, " ", addressLink(row.address)])],
    [
      "Memories saved",
      session.memory_writes.map((row) => [row.slug ?? "unnamed", " ", addressLink(row.address)]),
    ],
    [
      "Memories cited",
      session.memory.map((row) => [
        row.memory_id,
        aside(format.counted(row.citations, "citation")),
      ]),
    ],
    ["Skills", session.skills.map((row) => [row.skill, aside(format.counted(row.uses, "use"))])],
    [
      "Sub-agents",
      session.agents.map((row) => [row.agent, aside(format.counted(row.uses, "use"))]),
    ],
    [
      "MCP",
      session.mcp.map((row) => [
        `${row.server} ${row.tool}`,
        aside(format.counted(row.calls, "call")),
      ]),
    ],
    [
      "Tasks",
      session.tasks.map((row) => [
        badge(format.words(row.status), row.status === "completed" ? "good" : "faint"),
        " ",
        row.subject,
      ]),
    ],
    // A recorded URL stays text: the page links to nothing outside itself.
    [
      "Pull requests",
      session.pull_requests.map((row) => [
        row.url,
        aside(format.dotted(row.status, row.ci_status)),
      ]),
    ],
    [
      "Commits",
      commits.commits.map((row) => [
        h("code", null, row.sha.slice(0, 8)),
        ` ${row.subject} `,
        addressLink(row.address),
        aside(format.words(row.evidence)),
      ]),
    ],
  ];
  const filled = sections
    .filter(([, items]) => items.length > 0)
    .map(([title, items]) => [
      h("h3", null, title),
      h(
        "ul.plain",
        null,
        items.map((item) => h("li", null, item)),
      ),
    ]);
  return filled.length > 0 && card("Residue", filled);
}
