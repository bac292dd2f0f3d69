// Figures as a person reads them. An unknown one is a question mark, never zero.

/** @import { CreditSum, SpendKeys } from "./replies.js" */
/** @typedef {number | null | undefined} Figure */
/** @typedef {Partial<SpendKeys & CreditSum>} Spend */

const compactNumbers = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 3,
});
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

/** @param {string} figure @param {unknown} isLowerBound @returns {string} */
export function atLeast(figure, isLowerBound) {
  return isLowerBound && figure !== "?" ? `≥${figure}` : figure;
}

/** @param {Spend} row @returns {string} */
export function cost(row) {
  if (row.cost_usd == null && row.credits != null) {
    return atLeast(
      `${row.credits.toFixed(row.credits < 1 ? 4 : 2)} credits`,
      row.credits_is_lower_bound,
    );
  }
  if (row.cost_usd == null && row.unpriced_tokens) return "unpriced";
  return atLeast(money(row.cost_usd), row.cost_is_lower_bound ?? row.unpriced_tokens);
}

/** @param {Spend} row @param {"input_tokens" | "cache_read_tokens" | "output_tokens"} key @returns {string} */
export function tokens(row, key) {
  const lacksCalls = row.records_incomplete || row.calls_without_usage;
  const lacksOutput = key === "output_tokens" && row.calls_with_partial_output;
  return atLeast(compact(row[key]), lacksCalls || lacksOutput);
}

/** The calls, with or without recorded usage. @param {Spend} row @returns {string} */
export function calls(row) {
  if (row.calls == null) return "?";
  return atLeast(count(row.calls + (row.calls_without_usage ?? 0)), row.records_incomplete);
}

/** @param {Figure} share From 0 to 1. @returns {string} */
export function percent(share) {
  if (share == null) return "?";
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
}

/** @param {Figure} ms @returns {string} */
export function duration(ms) {
  if (ms == null) return "?";
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 3_600_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

/** @param {string | Figure} at Milliseconds, RFC 3339, or `YYYY-MM-DD HH:MM:SS` in UTC. @returns {string} */
export function time(at) {
  if (at == null) return "?";
  const date = new Date(
    typeof at === "string" && at.includes(" ") ? `${at.replace(" ", "T")}Z` : at,
  );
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

/** A session's id, short enough for a phone. @param {string} id @returns {string} */
export function sessionName(id) {
  return id.length > 14 ? `${id.slice(0, 8)}…${id.slice(-4)}` : id;
}

/** @param {...(string | false | null | undefined)} parts @returns {string} */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}
