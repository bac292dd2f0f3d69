// Which view a place has, and the breadcrumb that leads to it.

import { get } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { split, url } from "./links.js";
import { callView } from "./views/call.js";
import { sessionView } from "./views/session.js";
import { turnView } from "./views/turn.js";
import { workspaceView } from "./views/workspace.js";
import { workspacesView } from "./views/workspaces.js";

/** @import { Reply } from "./api.js" */
/** @import { Place } from "./links.js" */
/** @import { View } from "./parts.js" */

/** @type {Reply<"workspaces"> | undefined} */
let known;

/** @param {Place} place @returns {Promise<View>} */
export async function viewOf(place) {
  const { turn, call } = split(place.address);
  if (!known || !place.workspace) known = await get("workspaces", {});
  if (!place.workspace) return workspacesView(known);
  if (!place.address) return workspaceView(place, workspaceName(place), known.agents);
  return (call ? callView : turn ? turnView : sessionView)(place);
}

/** @param {Place} place @returns {string} */
function workspaceName(place) {
  const row = known?.workspaces.find(({ id }) => id === place.workspace);
  return row ? format.folder(row.path) : place.workspace === "all" ? "All workspaces" : "Workspace";
}

/** @param {Place} place @returns {Element} */
export function trailOf(place) {
  const { name, session, turn, call } = split(place.address);
  const steps = [
    [place.workspace && workspaceName(place), ""],
    [format.sessionName(name), session],
    [turn && `Turn ${turn}`, `${name}:${turn}`],
    [call && `Call ${call}`, place.address],
  ].filter(([name]) => name);
  const links = steps.map(([name, address], index) => {
    const current = index === steps.length - 1 && "page";
    return h("a", { href: url(place.workspace, address), "aria-current": current }, name);
  });
  return h("nav", null, links);
}
