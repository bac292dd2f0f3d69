// Asking the server, and following a reply that was cut to fit.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Params */
/** @typedef {{part: string, offset: number, total: number}} Cut */
/**
 * A reply, with the keys that `docs/json.md` lists. `source` is the request that it answers.
 * @typedef {Record<string, any> & {source: string, cuts: Cut[]}} Reply
 */

const token = new URLSearchParams(location.search).get("token");

/** The cuts that the reader has opened, by request, so that an update opens them again. */
const opened = /** @type {Map<string, Cut["part"][]>} */ (new Map());

/** @param {Params} params @returns {string} */
export function encode(params) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
}

/** @param {string} url @returns {Promise<Record<string, any>>} */
async function request(url) {
  const response = await fetch(url, { headers: token ? { Authorization: `Bearer ${token}` } : {} });
  const body = await response.json();
  if (!response.ok) throw new Error([body.error, ...body.hints].join("; "));
  return body;
}

/** @param {string} route @param {Params} params @returns {Promise<Reply>} */
export async function get(route, params) {
  const source = `/api/${route}?${encode(params)}`;
  /** @type {Reply} */
  const reply = { cuts: [], ...(await request(source)), source };
  for (const part of opened.get(source) ?? []) {
    const cut = reply.cuts.find((each) => each.part === part);
    if (!cut) continue;
    const rest = await request(`${source}&${encode({ part, offset: cut.offset })}`);
    const path = part.split("/").slice(1);
    const last = path.pop() ?? "";
    const parent = path.reduce((value, key) => value[key], /** @type {any} */ (reply));
    parent[last] = parent[last].concat(rest.value);
    reply.cuts = reply.cuts.filter((each) => each !== cut).concat(rest.cuts ?? []);
  }
  return reply;
}

/** Has later replies to `source` go one page further into `part`.
 * @param {string} source @param {string} part @returns {void} */
export function openCut(source, part) {
  opened.set(source, [...(opened.get(source) ?? []), part]);
}
