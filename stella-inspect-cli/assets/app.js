// Shows the view that the URL names, and keeps it up to date.

import { abandonRequests, get, NotFound, openCut, Refusal, revision, startView } from "./api.js";
import { listenToCharts } from "./chart-input.js";
import { h, morph, visible } from "./dom.js";
import { currentEntry, loadPosition, restorePosition, savePosition } from "./history.js";
import { onKey } from "./keys.js";
import { here, scope, split, url, withOptions } from "./links.js";
import { card, notes } from "./parts.js";
import { refreshWith } from "./refresh.js";
import { trailOf, viewOf } from "./routes.js";

/** @import { Place } from "./links.js" */
/** @import { View } from "./parts.js" */

const POLL_MS = 1500;
/** A process can end without changing a file, so a live view is also asked for every so many polls. */
const POLLS_PER_LIVE_CHECK = 6;
/** A reader this near the end of the page is at its end. */
const END_PX = 40;

const [main, trail, status, theme] = ["view", "trail", "status", "theme"].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);

/** What is on screen. If `failed`, the server gave no answer, and the next poll asks again. */
const shown = { entry: "", place: "", revision: "", live: false, failed: false };
let [renders, polls] = [0, 0];

/** @param {Place} place @returns {Promise<string>} */
function revisionOf(place) {
  const target = split(place.address).session;
  const isId = /^(all|[0-9a-f]+)$/.test(place.workspace);
  return revision(isId ? { ...scope(place), target } : { all: true });
}

/** @param {unknown} error @returns {View} */
function failure(error) {
  const title = error instanceof NotFound ? "Not found" : "No answer";
  const cause = h("p.bad", null, error instanceof Error ? error.message : `${error}`);
  const next = notes(error instanceof Refusal ? error.hints : ["Trying again…"]);
  return { title, body: card(title, cause, next, h("a", { href: url("") }, "All workspaces")) };
}

/** @param {string} text @param {string} [tone] @returns {void} */
function say(text, tone = "") {
  status.className = tone;
  status.textContent = text;
}

/** @param {boolean} [isStale] Whether to ask again even if no record has changed. @returns {Promise<void>} */
async function render(isStale = false) {
  const [place, entry, render] = [here(), currentEntry(), ++renders];
  const name = url(place.workspace, place.address, { view: place.options.view });
  const [isNewPlace, isNewEntry] = [name !== shown.place, entry !== shown.entry];
  const position = isNewEntry ? loadPosition(entry, isNewPlace) : null;
  abandonRequests();
  main.ariaBusy = "true";
  if (isNewEntry && !shown.failed) say("reading…");
  let [revision, trouble] = ["", ""];
  /** @type {View} */
  let view;
  try {
    // Taken first, so that a change during the render is noticed by the next poll.
    revision = await revisionOf(place);
    startView(!isStale && revision === shown.revision);
    view = await viewOf(place);
  } catch (error) {
    // `fetch` throws a `TypeError` if it reaches no server.
    if (!(error instanceof Refusal))
      trouble = error instanceof TypeError ? "not connected" : "failed";
    view = failure(error);
  }
  if (render !== renders) return;
  main.ariaBusy = "false";
  const failed = trouble !== "";
  say(trouble, failed ? "bad" : "");
  shown.failed = failed;
  // An update that fails leaves what is on screen.
  if (failed && !isNewEntry) return;
  // The position of a view that failed is kept for when it shows.
  Object.assign(shown, { entry: failed ? "" : entry, place: name, revision, live: view.live });
  document.title = visible(`${view.title} · inspect`);
  const wasChosen = main.querySelector(".chosen");
  const wasAtEnd = scrollY > 0 && scrollY + innerHeight >= document.body.scrollHeight - END_PX;
  if (isNewPlace) main.replaceChildren();
  morph(main, h("main", null, view.body));
  morph(trail, trailOf(place));
  if (isNewPlace) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  // The controls go back to what the URL says, unless the reader is filling them in.
  for (const form of isNewEntry ? main.querySelectorAll("form") : []) {
    if (position || !form.matches(":has(input:focus)")) form.reset();
  }
  const chosen = main.querySelector(".chosen");
  if (position) restorePosition(position, main);
  else if (isNewEntry && chosen !== wasChosen) chosen?.scrollIntoView();
  else if (isStale && view.follows && wasAtEnd) scrollTo(0, document.body.scrollHeight);
}

/** @returns {Promise<void>} */
async function poll() {
  if (!document.hidden && main.ariaBusy !== "true") {
    const isDue = shown.failed || (shown.live && ++polls % POLLS_PER_LIVE_CHECK === 0);
    const before = renders;
    const now = await revisionOf(here()).catch((error) => (error instanceof Refusal ? "" : null));
    if (before === renders && (isDue || now !== shown.revision)) await render(true);
  }
  setTimeout(poll, POLL_MS);
}

/** Puts one field into the URL. The others stay as the URL has them.
 * @param {EventTarget | null} field @returns {void} */
function applyField(field) {
  const isField = field instanceof HTMLInputElement || field instanceof HTMLSelectElement;
  if (!isField || !field.form || !field.checkValidity()) return;
  const value = new FormData(field.form).get(field.name)?.toString();
  location.hash = withOptions({ limit: null, [field.name]: value });
}

/** @returns {void} */
function savePlace() {
  if (shown.entry) savePosition(shown.entry, main);
}

main.addEventListener("submit", (event) => event.preventDefault());
main.addEventListener("change", ({ target }) => applyField(target));
// The button that clears a search box changes nothing until the box loses the focus.
main.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.type === "search" && !target.value)
    applyField(target);
});
main.addEventListener("click", ({ target }) => {
  const { source, part } = target instanceof HTMLElement ? target.dataset : {};
  if (!source || !part) return;
  openCut(source, part);
  render();
});
listenToCharts(main);
refreshWith(render);
theme.addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = (root.theme ? root.theme === "dark" : prefersDark) ? "light" : "dark";
  localStorage.setItem("theme", root.theme);
});
addEventListener("keydown", onKey);
addEventListener("pagehide", savePlace);
addEventListener("hashchange", () => {
  savePlace();
  // The reader may come back before the next view shows, and that too is a return.
  shown.entry = "";
  render();
});

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
if (!location.hash) {
  // Open on the workspace that the server was started in. A failure here shows in the render.
  const known = await get("workspaces", {}).catch(() => undefined);
  history.replaceState(null, "", url(known?.current ?? ""));
}
await render();
setTimeout(poll, POLL_MS);
