// Moving about with the keyboard.

/** @param {string} selector @returns {HTMLElement[]} */
function all(selector) {
  return [...document.querySelectorAll(selector)].filter(
    (element) => element instanceof HTMLElement,
  );
}

/** Moves the focus to the next or the previous row. @param {1 | -1} step @returns {void} */
function move(step) {
  const stops = all("main [data-stop], main summary").filter((stop) => stop.checkVisibility());
  const at = stops.findIndex((stop) => stop.matches(":focus"));
  stops[at < 0 ? 0 : at + step]?.focus();
}

/** @type {Map<string, () => void>} */
const ACTIONS = new Map([
  ["j", () => move(1)],
  ["k", () => move(-1)],
  ["u", () => all("#trail a, .brand").at(-2)?.click()],
  ["[", () => all("a[rel=prev]")[0]?.click()],
  ["]", () => all("a[rel=next]")[0]?.click()],
  ["/", () => all("input[type=search]")[0]?.focus()],
]);

/** @param {KeyboardEvent} event @returns {void} */
export function onKey(event) {
  const typing =
    event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  const action = ACTIONS.get(event.key);
  if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}
