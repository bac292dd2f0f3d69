// The results of a search: the sessions that fit the words best, or every place that has the text.

import { get } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { here, split, url } from "../links.js";
import { badge, card, more, problems, rest, switcher } from "../parts.js";

/** @import { Params, Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */

const RESULTS = 20;
/** Fences, rules, headings and emphasis, which mean nothing once the lines are run together. */
const MARKDOWN = /^\s*(```.*|[-|: ]{3,}$|#+ )|\*\*|`/gm;
/** The characters of a text that show before its first match, and in all. */
const [BEFORE, EXCERPT] = [60, 280];

/** @param {Params} subject @param {string} text @returns {Promise<Child>} */
export async function searchResults(subject, text) {
  const { match, limit = RESULTS } = here().options;
  const words = text.match(/[\p{L}\p{N}_]+/gu);
  const reply =
    words && match !== "exact"
      ? await get("find", { ...subject, words: text, limit })
      : await get("search", { ...subject, text, limit });
  const items =
    "rows" in reply ? hits(reply) : ranked(reply, new RegExp(`(${words?.join("|")})`, "iu"));
  return [
    card(
      "Results",
      words &&
        switcher("Match", "match", [
          ["words", "Best sessions"],
          ["exact", "Every exact match"],
        ]),
      items.length > 0 ? h("ul.results", null, items) : h("p.faint", null, "Nothing matches."),
      rest(reply, "rows" in reply ? "/rows" : "/sessions"),
      more(reply.omitted, "more result", items.length),
      more(reply.omitted_sessions, "unsearched session", items.length),
    ),
    problems(reply),
  ];
}

/** @param {string} address @param {Child} name @returns {Element} */
function link(address, name) {
  const { name: session, turn, call } = split(address);
  const href = url(here().workspace || "all", turn ? `${session}:${turn}` : address, { call });
  return h("a", { href, "data-stop": true }, name);
}

/** The part of `text` around its first match, with the matches marked.
 * @param {string} text @param {RegExp} words @returns {Child} */
function excerpt(text, words) {
  const line = text.replace(MARKDOWN, "").replace(/\s+/g, " ");
  const start = Math.max(0, line.search(words) - BEFORE);
  const shown = `${start > 0 ? "…" : ""}${line.slice(start, start + EXCERPT)}${start + EXCERPT < line.length ? "…" : ""}`;
  return shown.split(words).map((piece, index) => (index % 2 ? h("mark", null, piece) : piece));
}

/** @param {Reply<"find">} reply @param {RegExp} words @returns {Element[]} */
function ranked(reply, words) {
  return reply.sessions.map((found) => {
    const { turn } = split(found.address);
    return h(
      "li",
      { "data-key": found.address },
      h("strong", null, link(found.address, excerpt(found.title ?? found.id, words))),
      h(
        "div.faint.small",
        null,
        format.dotted(
          format.folder(found.project ?? ""),
          found.agent,
          turn && `turn ${turn}`,
          format.time(found.at),
        ),
        " ",
        found.missing.length > 0 && badge(`lacks ${found.missing.join(", ")}`, "warn"),
      ),
      found.prompt && h("p.asked", null, excerpt(found.prompt, words)),
      found.answer && h("p.faint.brief", null, excerpt(found.answer, words)),
    );
  });
}

/** @param {Reply<"search">} reply @returns {Element[]} */
function hits(reply) {
  return reply.rows.map(({ address, agent, at, field, tool, snippet, matched }) => {
    const start = snippet.indexOf(matched);
    const text = [
      snippet.slice(0, start),
      h("mark", null, matched),
      snippet.slice(start + matched.length),
    ];
    const place = format.words(field).replace("tool", () => tool ?? "tool");
    return h(
      "li",
      null,
      link(address, text),
      h(
        "div.faint.small",
        null,
        format.dotted(place, agent, format.sessionName(split(address).name), format.time(at)),
      ),
    );
  });
}
