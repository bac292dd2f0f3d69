// Places in the page, and their URLs: `#/WORKSPACE/ADDRESS?options`.

import { encode } from "./api.js";

/**
 * @typedef {object} Place
 * @property {string} workspace An id from the server, or `all`; empty for the list of workspaces.
 * @property {string} address `SESSION[:TURN[:CALL]]`; empty for the workspace itself.
 * @property {Record<string, string>} options
 */

/** A part that was typed with a stray `%` stays as it is. @param {string} part @returns {string} */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @returns {Place} */
export function here() {
  const [path, query] = location.hash.slice(2).split("?");
  const [workspace, address = ""] = path.split("/").map(decoded);
  return { workspace, address, options: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} workspace @param {string} [address] @param {import("./api.js").Params} [options] @returns {string} */
export function url(workspace, address = "", options = {}) {
  const path = [workspace, address].filter(Boolean).map(encodeURIComponent).join("/");
  const query = encode(options);
  return `#/${path.replaceAll("%3A", ":")}${query && "?"}${query}`;
}

/** The URL of an address in the workspace that is open.
 * @param {string} address @param {import("./api.js").Params} [options] @returns {string} */
export function to(address, options) {
  return url(here().workspace, address, options);
}

/** The URL of the replay of an address's turn, at its call if it names one.
 * @param {string} address @returns {string} */
export function inReplay(address) {
  const { name, session, turn, call } = split(address);
  return to(turn ? `${name}:${turn}` : session, { call });
}

/** The URL of this place with some options changed.
 * @param {import("./api.js").Params} changes @returns {string} */
export function withOptions(changes) {
  const { workspace, address, options } = here();
  return url(workspace, address, { ...options, ...changes });
}

/** The parameters that select a place's workspace.
 * @param {Place} place @returns {import("./api.js").Params} */
export function scope(place) {
  return place.workspace === "all" ? { all: true } : { workspace: place.workspace };
}

/** The session's name in an address, the address of that session, and the turn and the call.
 * @param {string} address
 * @returns {{name: string, session: string, turn: string | undefined, call: string | undefined}} */
export function split(address) {
  const [name, turn, call] = address.split(":");
  // Bare digits would name an execution.
  const session = /^\d+$/.test(name) && address !== name ? `${name}:` : name;
  return { name, session, turn: turn || undefined, call };
}
