// Asking the server, and following a reply that was cut to fit.

/** @import { Envelope, Replies } from "./replies.js" */
/** @typedef {string | number | boolean | null | undefined} Value */
/** @typedef {Record<string, Value | Value[]>} Params A list is a repeated parameter. */
/** @typedef {{part: string, offset: number, total: number}} Cut */
/** @typedef {Envelope & {source: string, cuts: Cut[]}} AnyReply `source` is the request that it answers. */
/** @template {keyof Replies} R @typedef {Replies[R] & AnyReply} Reply */

/** The pause before each further try of a request. */
const RETRY_MS = [300, 1000];

/** As `max_bytes`, for a list that must be whole to be sorted or drawn. */
export const WHOLE = 1e9;

const token = new URLSearchParams(location.search).get("token");

/** The cuts that the reader has opened, by request, so that an update opens them again. */
export const openedCuts = /** @type {Map<string, string[]>} */ (new Map());

/** The bodies of the view's replies by URL, and of the view before if the records are the same. */
let [bodies, earlierBodies] = /** @type {Map<string, string>[]} */ ([new Map(), new Map()]);
let requests = new AbortController();

/** The server's answer that it cannot answer, which another try would not change. */
export class Refusal extends Error {
  /** @param {string} message @param {string[]} hints */
  constructor(message, hints) {
    super(message);
    this.hints = hints;
  }
}

/** The records do not hold what was asked for. */
export class NotFound extends Refusal {}

/** @param {Params} params @returns {string} */
export function encode(params) {
  const given = Object.entries(params)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value != null && value !== "");
  return new URLSearchParams(given.map(([name, value]) => [`${name}`, `${value}`])).toString();
}

/** Drops the requests that are under way, which stops the server's work on them. @returns {void} */
export function abandonRequests() {
  requests.abort();
  requests = new AbortController();
}

/** @param {boolean} isUnchanged Whether the replies of the view before still hold. @returns {void} */
export function startView(isUnchanged) {
  [earlierBodies, bodies] = [isUnchanged ? bodies : new Map(), new Map()];
}

/** Asks for `url`, and again if the server fails or cannot be reached.
 * @param {string} url @returns {Promise<string>} */
async function fetchBody(url) {
  const { signal } = requests;
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  for (let tries = 0; ; tries++) {
    try {
      const response = await fetch(url, { headers, signal });
      if (response.ok) return await response.text();
      const { error, hints } = await response.json();
      throw response.status < 500 ? new Refusal(error, hints) : new Error(error);
    } catch (error) {
      if (error instanceof Refusal || signal.aborted || tries === RETRY_MS.length) throw error;
      await new Promise((resume) => setTimeout(resume, RETRY_MS[tries]));
    }
  }
}

/** @param {string} url @returns {Promise<string>} */
async function bodyOf(url) {
  const kept = bodies;
  const body = kept.get(url) ?? earlierBodies.get(url) ?? (await fetchBody(url));
  kept.set(url, body);
  return body;
}

/** A value that changes with the records in scope. @param {Params} params @returns {Promise<string>} */
export async function revision(params) {
  return JSON.parse(await fetchBody(`/api/revision?${encode(params)}`)).revision ?? "";
}

/** Throws `NotFound` if the records do not hold what `params` name.
 * @template {keyof Replies} R @param {R} route @param {Params} params @returns {Promise<Reply<R>>} */
export async function get(route, params) {
  const source = `/api/${route}?${encode(params)}`;
  const reply = { cuts: [], ...JSON.parse(await bodyOf(source)), source };
  if (reply.found === false && "note" in reply) throw new NotFound(reply.note, reply.hints);
  for (const part of openedCuts.get(source) ?? []) {
    /** @type {Cut[]} */
    const cuts = reply.cuts;
    const cut = cuts.find((each) => each.part === part);
    if (!cut) continue;
    const rest = JSON.parse(await bodyOf(`${source}&${encode({ part, offset: cut.offset })}`));
    const path = part.split("/").slice(1);
    const last = path.pop() ?? "";
    const parent = path.reduce((value, key) => value[key], reply);
    parent[last] = parent[last].concat(rest.value);
    reply.cuts = cuts.filter((each) => each !== cut).concat(rest.cuts ?? []);
  }
  return reply;
}

/** As `get`, for a part that a view can do without.
 * @template {keyof Replies} R @param {R} route @param {Params} params
 * @returns {Promise<Reply<R> | NotFound>} */
export function getIfFound(route, params) {
  return get(route, params).catch((error) => {
    if (error instanceof NotFound) return error;
    throw error;
  });
}

/** Has later replies to `source` go one page further into `part`.
 * @param {string} source @param {string} part @returns {void} */
export function openCut(source, part) {
  openedCuts.set(source, [...(openedCuts.get(source) ?? []), part]);
}
