// Shows the view that the URL names, and keeps it up to date.

import { get, openCut } from "./api.js";
import { h, morph, visible } from "./dom.js";
import * as format from "./format.js";
import { onKey } from "./keys.js";
import { here, scope, split, url, withOptions } from "./links.js";
import { card } from "./parts.js";
import { callView } from "./views/call.js";
import { sessionView } from "./views/session.js";
import { turnView } from "./views/turn.js";
import { workspaceView } from "./views/workspace.js";
import { workspacesView } from "./views/workspaces.js";

/** @typedef {import("./links.js").Place} Place */
/** @typedef {import("./api.js").Reply} Reply */

const POLL_MS = 1500;
/** A process can end without changing a file, so a live view is also asked for every so many polls. */
const POLLS_PER_LIVE_CHECK = 6;

const [main, trail, status, theme] = ["view", "trail", "status", "theme"].map((id) =>
  /** @type {HTMLElement} */ (document.getElementById(id)));

/** What is on screen. A render that a later one has overtaken shows nothing. */
const shown = { place: "", revision: "", live: false, renders: 0, polls: 0 };
/** @type {Reply | undefined} */
let known;

/** @param {Place} place @param {Reply} workspaces @returns {Promise<import("./parts.js").View>} */
async function viewOf(place, workspaces) {
  const { turn, call } = split(place.address);
  if (!place.workspace) return workspacesView(workspaces);
  if (!place.address) return workspaceView(place, workspaceName(place, workspaces), workspaces.agents);
  return (call ? callView : turn ? turnView : sessionView)(place);
}

/** @param {Place} place @param {Reply | undefined} workspaces @returns {string} */
function workspaceName(place, workspaces) {
  /** @type {{id: string, path: string}[]} */
  const rows = workspaces?.workspaces ?? [];
  const row = rows.find(({ id }) => id === place.workspace);
  return row ? format.folder(row.path) : place.workspace === "all" ? "All workspaces" : "Workspace";
}

/** @param {Place} place @returns {Element} */
function trailOf(place) {
  const { name, session, turn, call } = split(place.address);
  const steps = [
    [place.workspace && workspaceName(place, known), ""],
    [name, session],
    [turn && `Turn ${turn}`, `${name}:${turn}`],
    [call && `Call ${call}`, place.address],
  ].filter(([name]) => name);
  return h("nav", null, steps.map(([name, address], index) =>
    h("a", { href: url(place.workspace, address), "aria-current": index === steps.length - 1 && "page" }, name)));
}

/** @param {Place} place @returns {Promise<string>} */
async function revisionOf(place) {
  const params = place.workspace ? { ...scope(place), target: split(place.address).session } : { all: true };
  return (await get("revision", params)).revision;
}

/** @returns {Promise<void>} */
async function render() {
  const [place, render] = [here(), ++shown.renders];
  const name = url(place.workspace, place.address);
  /** @type {import("./parts.js").View} */
  let view;
  let revision = "";
  main.ariaBusy = "true";
  try {
    // Taken first, so that a change during the render is noticed by the next poll.
    revision = await revisionOf(place);
    if (!known || !place.workspace) known = await get("workspaces", {});
    view = await viewOf(place, known);
  } catch (error) {
    view = { title: "No answer", body: card("No answer", h("p.bad", null, error instanceof Error ? error.message : "")) };
  }
  if (render !== shown.renders) return;
  const isNew = name !== shown.place;
  Object.assign(shown, { place: name, revision, live: view.live ?? false });
  document.title = visible(`${view.title} · inspect`);
  if (isNew) main.replaceChildren();
  morph(main, h("main", null, view.body));
  morph(trail, trailOf(place));
  main.ariaBusy = "false";
  status.textContent = "";
  if (isNew) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
    main.querySelector(".chosen")?.scrollIntoView();
  }
}

/** @returns {Promise<void>} */
async function poll() {
  try {
    if (!document.hidden && main.ariaBusy !== "true") {
      const isDue = shown.live && ++shown.polls % POLLS_PER_LIVE_CHECK === 0;
      if (isDue || (await revisionOf(here())) !== shown.revision) await render();
      status.className = "";
      status.textContent = "";
    }
  } catch {
    status.className = "bad";
    status.textContent = "not connected";
  }
  setTimeout(poll, POLL_MS);
}

/** Puts a form's fields into the URL. @param {Event} event @returns {void} */
function onFilter(event) {
  const form = event.target instanceof Element && event.target.closest("form");
  if (!form) return;
  event.preventDefault();
  const fields = [...new FormData(form)].map(([name, value]) => [name, `${value}`]);
  location.hash = withOptions({ live: null, limit: null, ...Object.fromEntries(fields) });
}

main.addEventListener("submit", onFilter);
main.addEventListener("change", onFilter);
main.addEventListener("click", ({ target }) => {
  const { source, part } = target instanceof HTMLElement ? target.dataset : {};
  if (!source || !part) return;
  openCut(source, part);
  render();
});
theme.addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.theme = isDark ? "light" : "dark"));
});
addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  status.textContent = "reading…";
  render();
});

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
if (!location.hash) {
  // Open on the workspace that the server was started in. A failure here shows in the render.
  known = await get("workspaces", {}).catch(() => undefined);
  history.replaceState(null, "", url(known?.current ?? ""));
}
await render();
setTimeout(poll, POLL_MS);
