// What a session used and left behind.

import { h } from "../dom.js";
import * as format from "../format.js";
import { addressLink, badge, card } from "../parts.js";

/** @typedef {import("../dom.js").Child} Child */
/** @typedef {import("../parts.js").Row} Row */

/** @param {import("../api.js").Reply} session @param {import("../api.js").Reply} commits @returns {Element} */
export function residue(session, commits) {
  /** @type {(text: string) => Child} */
  const aside = (text) => [" ", h("span.faint", null, text)];
  /** @type {[title: string, rows: Row[], item: (row: Row) => Child][]} */
  const sections = [
    ["Lessons", session.lessons, (row) => [row.content, " ", addressLink(row.address)]],
    ["Memories saved", session.memory_writes, (row) => [row.slug ?? "unnamed", " ", addressLink(row.address)]],
    ["Memories cited", session.memory, (row) => [row.memory_id, aside(format.counted(row.citations, "citation"))]],
    ["Skills", session.skills, (row) => [row.skill, aside(format.counted(row.uses, "use"))]],
    ["Sub-agents", session.agents, (row) => [row.agent, aside(format.counted(row.uses, "use"))]],
    ["MCP", session.mcp, (row) => [`${row.server} ${row.tool}`, aside(format.counted(row.calls, "call"))]],
    ["Tasks", session.tasks, (row) => [badge(format.words(row.status), row.status === "completed" ? "good" : "faint"), " ", row.subject]],
    // A recorded URL stays text: the page links to nothing outside itself.
    ["Pull requests", session.pull_requests, (row) => [row.url, aside(format.dotted(row.status, row.ci_status))]],
    ["Commits", commits.commits, (row) => [
      h("code", null, row.sha.slice(0, 8)), " ", row.subject, " ", addressLink(row.address), aside(format.words(row.evidence)),
    ]],
  ];
  const filled = sections.filter(([, rows]) => rows.length > 0).map(([title, rows, item]) =>
    [h("h3", null, title), h("ul.plain", null, rows.map((row) => h("li", null, item(row))))]);
  return card("Residue", filled.length > 0 ? filled : h("p.faint", null, "It left no lessons, tasks or commits, and used no skills."));
}
