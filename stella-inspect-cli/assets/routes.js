// Which view a place has, and the breadcrumb that leads to it.

import { get, NotFound } from "./api.js";
import { h } from "./dom.js";
import { chosenFilters, serverFilters } from "./filters.js";
import * as format from "./format.js";
import { split, url } from "./links.js";
import { callView } from "./views/call.js";
import { sessionReport, workspaceReport } from "./views/reports.js";
import { sessionView } from "./views/session.js";
import { turnView } from "./views/turn.js";
import { workspacesView } from "./views/workspaces.js";

/** @import { Reply } from "./api.js" */
/** @import { Place } from "./links.js" */
/** @import { View } from "./parts.js" */

/** The workspaces and the server's filters, as last listed. @type {Reply<"workspaces"> | undefined} */
let site;

/** @param {Place} place @returns {Promise<View>} */
export async function viewOf(place) {
  if (!site || !workspaceName(place)) site = await get("workspaces", {});
  const view = await (place.workspace ? within(place, site) : workspacesView(site));
  return { ...view, body: [serverFilters(site), view.body] };
}

/** @param {Place} place @param {Reply<"workspaces">} site @returns {Promise<View>} */
function within(place, site) {
  const name = workspaceName(place);
  if (!name) throw new NotFound(`no workspace has the id ${place.workspace}`, []);
  if (!place.address) return workspaceReport(place, name, site);
  const { turn, call } = split(place.address);
  return sessionReport(place) ?? (call ? callView : turn ? turnView : sessionView)(place);
}

/** @param {Place} place @returns {string | undefined} */
function workspaceName(place) {
  const row = site?.workspaces.find(({ id }) => id === place.workspace);
  return place.workspace === "all" ? "All workspaces" : row && format.folder(row.path);
}

/** @param {Place} place @returns {Element} */
export function trailOf(place) {
  const { name, session, turn, call } = split(place.address);
  const steps = [
    [workspaceName(place), url(place.workspace, "", chosenFilters())],
    [format.sessionName(name), url(place.workspace, session)],
    [turn && `Turn ${turn}`, url(place.workspace, `${name}:${turn}`)],
    [call && `Call ${call}`, url(place.workspace, place.address)],
  ].filter(([name]) => name);
  const links = steps.map(([name, href], index) =>
    h("a", { href, "aria-current": index === steps.length - 1 && "page" }, name),
  );
  return h("nav", null, links);
}
