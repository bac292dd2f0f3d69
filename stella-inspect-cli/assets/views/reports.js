// The frame of the views that a workspace and a session share: a heading, tabs and filters.

import { get } from "../api.js";
import { h } from "../dom.js";
import { chosenFilters, filterBar, filterParams, period, searchBox } from "../filters.js";
import { inReplay, scope, split, to } from "../links.js";
import { sessionTabs, tabs } from "../parts.js";
import { blameReport } from "./blame.js";
import { limitsReport } from "./limits.js";
import { marksReport } from "./marked.js";
import { outcomesReport } from "./outcomes.js";
import { tokensReport } from "./tokens.js";
import { toolsReport } from "./tools.js";
import { wasteReport } from "./waste.js";
import { overview } from "./workspace.js";

/** @import { Params, Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { Place } from "../links.js" */
/** @import { View } from "../parts.js" */
/**
 * @callback Report
 * @param {Params} subject Selects what it is about: a workspace with its filters, or a target.
 * @param {Place} place
 * @returns {Promise<Child>}
 */

/** @type {[view: string, name: string, report: Report][]} */
const FILTERED = [
  ["tokens", "Tokens", tokensReport],
  ["waste", "Waste", wasteReport],
  ["tools", "Tools", toolsReport],
  ["outcomes", "Outcomes", outcomesReport],
];
/** A file's lines, the marks and an account's limits are of every session, whatever the filters. @type {typeof FILTERED} */
const UNFILTERED = [
  ["blame", "Blame", blameReport],
  ["marks", "Marks", marksReport],
  ["limits", "Limits", limitsReport],
];
/** @type {typeof FILTERED} */
const OF_WORKSPACE = [["", "Sessions", overview], ...FILTERED, ...UNFILTERED];

/** @param {Place} place @param {string} name @param {Reply<"workspaces">} site @returns {Promise<View>} */
export async function workspaceReport(place, name, site) {
  const chosen = OF_WORKSPACE.find(([view]) => view === place.options.view) ?? OF_WORKSPACE[0];
  const [view, title, report] = chosen;
  const isFiltered = !UNFILTERED.includes(chosen);
  const subject = { ...scope(place), ...(isFiltered && filterParams()) };
  const [body, days] = await Promise.all([report(subject, place), period()]);
  const own = site.workspaces.find(({ id }) => id === place.workspace);
  const agents = (own ? [own] : site.workspaces).flatMap((row) => Object.keys(row.sessions));
  const search = !view && searchBox("Which session was that?");
  const content = h("div.stack", { "data-key": "report" }, body);
  return {
    title: view ? `${title} · ${name}` : name,
    live: view === "limits" || Boolean(place.options.live || content.querySelector(".live")),
    body: [
      h(
        "div",
        { "data-key": "head" },
        h("h1", null, name),
        own && h("p.faint.small", null, own.recorded),
      ),
      tabs(
        OF_WORKSPACE.map(([view, name]) => [view, name]),
        (view) => to("", { ...chosenFilters(), view }),
      ),
      isFiltered && filterBar(site, days, agents, search),
      content,
    ],
  };
}

/** The report that a place in a session names, if it names one. @param {Place} place @returns {Promise<View> | undefined} */
export function sessionReport(place) {
  const chosen = FILTERED.find(([view]) => view === place.options.view);
  return chosen && framed(place, chosen[1], chosen[2]);
}

/** @param {Place} place @param {string} title @param {Report} report @returns {Promise<View>} */
async function framed(place, title, report) {
  const { session: target, turn, call } = split(place.address);
  const [session, body] = await Promise.all([
    get("session", { ...scope(place), target, limit: 1 }),
    report({ ...scope(place), target: place.address }, place),
  ]);
  const name = session.title || session.id;
  const part = h(
    "a",
    { href: inReplay(place.address) },
    `turn ${turn}${call ? `, call ${call}` : ""}`,
  );
  return {
    title: `${title} · ${name}`,
    body: [
      h("div", { "data-key": "head" }, h("h1", null, name), turn && h("p", null, "Only ", part)),
      sessionTabs(target),
      body,
    ],
  };
}
