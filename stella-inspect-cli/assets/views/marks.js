// The tags and notes that `inspect mark` put on a session, a turn or a call.

import { h } from "../dom.js";
import { addressLink, card, tagLinks } from "../parts.js";

/** @import { Child } from "../dom.js" */
/** @import { MarkRow } from "../replies.js" */

/** @param {MarkRow} mark @returns {Child} */
function words(mark) {
  const lost = !mark.found && h("span.faint", null, " What it was on is no longer in the records.");
  return [tagLinks([mark]), mark.note, lost];
}

/** Those of `marks` that are on this very address.
 * @param {MarkRow[]} marks @param {string} address @returns {Child} */
export function marksOn(marks, address) {
  const own = marks.filter((mark) => mark.found && mark.address === address);
  return own.map((mark) => h("p.marked", { role: "note" }, words(mark)));
}

/** All of a session's, each with a link to its place. @param {MarkRow[]} marks @returns {Child} */
export function marksCard(marks) {
  const items = marks.map((mark) => h("li", null, addressLink(mark.address), " ", words(mark)));
  return marks.length > 0 && card("Marks", h("ul.plain", null, items));
}
