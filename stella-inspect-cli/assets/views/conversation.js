// The stretch of a conversation that is on screen: asking for it, and for more at either end.
//
// A stretch is so many entries before and after one key. Keys stay the same while a session grows,
// so an update never moves or shortens it. Each sub-agent that is open has a stretch of its own.

import { get, WHOLE } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { recall, remember } from "../history.js";
import { isOpened } from "../lazy.js";
import { scope, split, withOptions } from "../links.js";
import { refresh } from "../refresh.js";
import { entryView } from "./entries.js";

/** @import { Params, Reply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { Place } from "../links.js" */
/** @import { Entry, LeftOut } from "../replies.js" */
/** @typedef {{around: string | null, before: number, after: number}} Stretch */
/**
 * @typedef {object} Source Whose entries are wanted, and the place among them that the URL names.
 * @property {string} target
 * @property {string} [actor]
 * @property {Params} [place]
 */
/** @typedef {{reply: Reply<"conversation">, body: Element, isAtEnd: boolean}} Loaded */

/** How many entries come at a time. */
const PAGE = 300;
/** How many come before the place that a link names. */
const LEAD = 20;

/** The conversation of a session or a turn, at the call, event or key that the URL names.
 * @param {Place} place @returns {Promise<Loaded>} */
export function conversation(place) {
  return load(place, { target: place.address, place: namedIn(place) });
}

/** @param {Place} place @returns {Params | undefined} */
function namedIn({ address, options: { at, call, event } }) {
  if (at) return { around: at };
  if (call) return { target: `${address}:${call}` };
  return event ? { event } : undefined;
}

/** A link to the last entry, unless it is on screen. @param {Loaded} loaded @returns {Child} */
export function endLink(loaded) {
  return !loaded.isAtEnd && h("a", { href: atKey("end") }, "Go to the end ↓");
}

/** The URL of this conversation at an entry. @param {string} key @returns {string} */
export function atKey(key) {
  return withOptions({ at: key, call: null, event: null });
}

/** @param {Place} place @param {Source} source @returns {Promise<Loaded>} */
async function load(place, source) {
  const name = `stretch ${JSON.stringify(source)}`;
  const isTurn = Boolean(split(place.address).turn);
  const wantsEnd = source.place?.around === "end";
  const before = wantsEnd ? PAGE : source.place ? LEAD : 0;
  const held = recall(name, /** @type {Stretch | null} */ (null));
  const reply = await get("conversation", {
    ...scope(place),
    target: source.target,
    actor: source.actor,
    ...(held ?? { before, after: PAGE, ...source.place }),
    detailed: isTurn,
    whole: recall("whole", /** @type {string[]} */ ([])),
    max_bytes: WHOLE,
  });
  const { entries, around, earlier, later } = reply;
  const isAtEnd = later.entries + later.turns === 0;
  // A stretch that has reached the end takes in all that is written from then on.
  const after = isAtEnd ? WHOLE : (held?.after ?? PAGE);
  if (around) remember(name, { around, before: held?.before ?? before, after });

  const chosen =
    source.place && !wantsEnd ? entries.findIndex((entry) => entry.key === around) : -1;
  const opened = openedWith(entries, chosen);
  const views = entries.map(async (entry, index) => {
    // The place is in this sub-agent's work, unless it is the sub-agent's own step.
    const isNamed = source.place?.around === entry.key;
    const leadsOn = index === chosen && entry.work !== null && !isNamed;
    const isOpen = leadsOn || opened.includes(entry);
    const { name, turn, call } = split(entry.address);
    const inner = {
      target: `${name}:${turn}`,
      actor: entry.work?.actor,
      place: leadsOn ? source.place : undefined,
    };
    const work = entry.work && isOpened(entry.key, isOpen) ? await load(place, inner) : null;
    const isChosen = index === chosen && !leadsOn;
    // Marks show at the first entry of their turn or call.
    const isFirst = call
      ? entries[index - 1]?.address !== entry.address
      : entry.shown.type === "turn";
    const marks = isFirst ? reply.marks : [];
    // A turn's own page has its heading at the top.
    return (
      !(isTurn && entry.shown.type === "turn") &&
      entryView(entry, { isChosen, isOpen, work, marks })
    );
  });
  const body = h(
    "div.conversation",
    { "data-key": "entries" },
    more(name, "before", "‹ Earlier", earlier),
    await Promise.all(views),
    more(name, "after", "Next ›", later),
    // The page scrolls to what is chosen, and follows only from its very end.
    wantsEnd && h("div.chosen", { "data-key": "end" }),
  );
  return { reply, body, isAtEnd };
}

/** What a link to the entry at `chosen` opens: for a call its tool calls, unless one failed and
 * so is open already. @param {Entry[]} entries @param {number} chosen @returns {Entry[]} */
function openedWith(entries, chosen) {
  const { address, shown } = entries[chosen] ?? {};
  if (shown?.type !== "call") return entries.slice(chosen, chosen + 1);
  const steps = entries.filter(
    (entry) => entry.address === address && entry.shown.tone === "accent",
  );
  return steps.some((entry) => entry.shown.status_tone === "bad")
    ? []
    : steps.filter((entry) => !entry.work);
}

/** @param {string} name @param {"before" | "after"} side @param {string} label @param {LeftOut} left @returns {Child} */
function more(name, side, label, { entries, turns }) {
  const counts = [
    entries > 0 && format.counted(entries, "more step"),
    turns > 0 && format.counted(turns, "more turn"),
  ].filter(Boolean);
  const button = h(
    "button",
    { type: "button", "data-stretch": name, "data-side": side, "data-stop": true },
    label,
  );
  return (
    counts.length > 0 &&
    h("p.row.beyond", { "data-key": side }, button, h("span.faint", null, counts.join(" and ")))
  );
}

/** Has a stretch go a page further, or an entry shown whole. @param {Event} event @returns {Promise<void>} */
async function onClick({ target }) {
  if (!(target instanceof HTMLElement)) return;
  const { stretch, side, whole } = target.dataset;
  const held = stretch && recall(stretch, /** @type {Stretch | null} */ (null));
  if (whole) remember("whole", [...recall("whole", []), whole]);
  else if (held && (side === "before" || side === "after"))
    remember(stretch, { ...held, [side]: held[side] + PAGE });
  else return;
  // What the reader was reading stays where it is on the screen.
  const kept = side === "before" ? target.parentElement?.nextElementSibling : null;
  const top = kept?.getBoundingClientRect().top ?? 0;
  await refresh();
  if (kept?.isConnected) scrollBy(0, kept.getBoundingClientRect().top - top);
}

document.addEventListener("click", onClick);
