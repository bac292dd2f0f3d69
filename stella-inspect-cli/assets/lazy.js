// Details whose content is asked for, or built, only while they are open.

import { recall, remember } from "./history.js";
import { refresh } from "./refresh.js";

/** @import { Attributes } from "./dom.js" */

/** Whether the reader left the details with this name open.
 * @param {string} name @param {boolean} [atFirst] @returns {boolean} */
export function isOpened(name, atFirst = false) {
  return recall(`opened ${name}`, atFirst);
}

/** The attributes of details that have the view built again when they are opened empty.
 * @param {string} name @param {boolean} isFilled @returns {Attributes} */
export function lazy(name, isFilled) {
  return { "data-lazy": name, "data-filled": isFilled };
}

/** @param {Event} event @returns {void} */
function onToggle({ target }) {
  if (!(target instanceof HTMLDetailsElement) || !target.dataset.lazy) return;
  remember(`opened ${target.dataset.lazy}`, target.open);
  if (target.open && !("filled" in target.dataset)) refresh();
}

// The event does not bubble.
document.addEventListener("toggle", onToggle, { capture: true });
