// Where the reader was in each entry of the browser's history, for Back and for a reload.

import { openedCuts } from "./api.js";

/**
 * @typedef {object} Position
 * @property {number} scroll
 * @property {Record<string, boolean>} open Whether each `details` is, by its name.
 * @property {string | null} focus The URL of the link that had the focus.
 * @property {[string, string[]][]} cuts
 * @property {[string, unknown][]} remembered
 */

/** What the view on screen has asked to remember. @type {Map<string, unknown>} */
let remembered = new Map();

history.scrollRestoration = "manual";

/** Keeps a JSON value while the reader is at this place, and for their return.
 * @param {string} name @param {unknown} value @returns {void} */
export function remember(name, value) {
  remembered.set(name, value);
}

/** @template T @param {string} name @param {T} otherwise @returns {T} */
export function recall(name, otherwise) {
  return /** @type {T | undefined} */ (remembered.get(name)) ?? otherwise;
}

/** The name of the entry that the browser is at. @returns {string} */
export function currentEntry() {
  if (!history.state?.entry) history.replaceState({ entry: `at ${Math.random()}` }, "");
  return history.state.entry;
}

/** @param {Element | null} element @returns {string} */
function keysAround(element) {
  const keyed = element?.closest("[data-key]");
  return keyed ? `${keysAround(keyed.parentElement)}${keyed.getAttribute("data-key")}/` : "";
}

/** Each `details`, named by the keys of the elements around it and its place among those so named.
 * @param {Element} main @returns {[string, HTMLDetailsElement][]} */
function namedDetails(main) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return [...main.querySelectorAll("details")].map((details) => {
    const name = keysAround(details);
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return [`${name}${counts.get(name)}`, details];
  });
}

/** @param {string} entry @param {Element} main @returns {void} */
export function savePosition(entry, main) {
  const toggled = namedDetails(main).filter(([, it]) => it.open !== it.hasAttribute("data-open"));
  /** @type {Position} */
  const position = {
    scroll: scrollY,
    open: Object.fromEntries(toggled.map(([name, details]) => [name, details.open])),
    focus: document.activeElement?.getAttribute("href") ?? null,
    cuts: [...openedCuts],
    remembered: [...remembered],
  };
  try {
    sessionStorage.setItem(entry, JSON.stringify(position));
  } catch {
    // It is full, and the oldest entries are out of Back's reach anyway.
    sessionStorage.clear();
  }
}

/** Also brings back the opened cuts and what was remembered, so call it before building the view.
 * @param {string} entry @param {boolean} isNewPlace @returns {Position | null} */
export function loadPosition(entry, isNewPlace) {
  /** @type {Position | null} */
  const position = JSON.parse(sessionStorage.getItem(entry) ?? "null");
  for (const [source, parts] of position?.cuts ?? []) openedCuts.set(source, parts);
  if (position || isNewPlace) remembered = new Map(position?.remembered);
  return position;
}

/** @param {Position} position @param {Element} main @returns {void} */
export function restorePosition(position, main) {
  for (const [name, details] of namedDetails(main)) {
    details.open = position.open[name] ?? details.hasAttribute("data-open");
  }
  const links = [...main.querySelectorAll("a")];
  links
    .find((link) => link.getAttribute("href") === position.focus)
    ?.focus({ preventScroll: true });
  scrollTo(0, position.scroll);
}
