// Figures as a person reads them. An unknown one is a question mark, never zero.

/** @typedef {number | null | undefined} Figure */

const compactNumbers = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const times = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {Figure} number @returns {string} */
export function count(number) {
  return number == null ? "?" : number.toLocaleString("en");
}

/** @param {Figure} number @returns {string} */
export function compact(number) {
  return number == null ? "?" : compactNumbers.format(number);
}

/** @param {number} number @param {string} noun @returns {string} */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {Figure} usd @returns {string} */
export function money(usd) {
  if (usd == null) return "?";
  if (usd === 0) return "$0";
  return usd < 0.00005 ? "<$0.0001" : `$${usd.toFixed(usd < 1 ? 4 : 2)}`;
}

/** The cost of a row of totals, which is a lower bound if some of it is unpriced.
 * @param {{cost_usd?: Figure, unpriced_tokens?: Figure}} row @returns {string} */
export function cost(row) {
  if (!row.unpriced_tokens) return money(row.cost_usd);
  return row.cost_usd == null ? "unpriced" : `≥${money(row.cost_usd)}`;
}

/** @param {Figure} ms @returns {string} */
export function duration(ms) {
  if (ms == null) return "?";
  if (ms < 1000) return `${ms} ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

/** @param {string | Figure} at Milliseconds, RFC 3339, or `YYYY-MM-DD HH:MM:SS` in UTC. @returns {string} */
export function time(at) {
  if (at == null) return "?";
  const date = new Date(typeof at === "string" && at.includes(" ") ? `${at.replace(" ", "T")}Z` : at);
  return Number.isNaN(date.valueOf()) ? "?" : times.format(date);
}

/** @param {string} key @returns {string} */
export function words(key) {
  return key.replaceAll("_", " ");
}

/** The last part of a path. @param {string} path @returns {string} */
export function folder(path) {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

/** @param {...(string | false | null | undefined)} parts @returns {string} */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}
