// The filters of a workspace's views: one period, agent and liveness for every figure on screen.

import { get } from "./api.js";
import { h } from "./dom.js";

import { here, withOptions } from "./links.js";

/** @import { Params, Reply } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Period } from "./replies.js" */

const SPANS = [
  ["today", "Today"],
  ["7d", "7 days"],
  ["30d", "30 days"],
];
/** A year is typed digit by digit, and is not sent before it is whole. */
const EARLIEST_DAY = "2000-01-01";

/** The filters in the URL, as options that a link to another view passes on. @returns {Params} */
export function chosenFilters() {
  const { agent, since, until, live, tag } = here().options;
  return { agent, since, until, live, tag };
}

/** The same, as the parameters of a request. @returns {Params} */
export function filterParams() {
  const { live, ...others } = chosenFilters();
  return { ...others, live_only: live, clip: true };
}

/** The days that the filters and the server's own come to. @returns {Promise<Period>} */
export function period() {
  const { since, until } = chosenFilters();
  return get("period", { since, until });
}

/** @param {string} label @param {string} name @param {Params} attributes @returns {Element} */
export function field(label, name, attributes) {
  return h("label.field", null, label, h("input", { name, ...attributes }));
}

/** @param {string} placeholder @returns {Element} */
export function searchBox(placeholder) {
  const value = here().options.q;
  return h("input", { type: "search", name: "q", value, placeholder, "aria-label": "Search" });
}

/**
 * @param {Reply<"workspaces">} site
 * @param {Period} days
 * @param {string[]} present The agents that have sessions here.
 * @param {Child} [first] What stands before the filters.
 * @returns {Element}
 */
export function filterBar(site, days, present, first) {
  const { agent, since, until, live, tag } = here().options;
  const served = site.filters;
  const whole = served.since || served.until ? "The server's" : "Any time";
  const spans = [["", whole], ...SPANS].map(([value, name]) => {
    // Left open, the end would be the server's, which can lie before the start.
    const end = value && served.until ? "now" : "";
    const isChosen = (since ?? "") === value && (until ?? "") === end;
    return h(
      "a",
      { href: withOptions({ since: value, until: end }), "aria-current": isChosen && "true" },
      name,
    );
  });
  const names = [...new Set([...present, ...(agent ? [agent] : [])])].sort();
  const agents = ["", ...names].map((value) =>
    h(
      "option",
      { value, selected: value === (agent ?? ""), "data-key": value },
      value || served.agent.join(", ") || "All agents",
    ),
  );
  return h(
    "form.row.filters",
    { role: "search", "data-key": "filters" },
    first,
    h("nav.switch", { "aria-label": "Period" }, spans),
    h(
      "span.row.days",
      null,
      field("From", "since", {
        type: "date",
        value: days.first_day,
        min: EARLIEST_DAY,
        max: days.last_day,
      }),
      field("to", "until", {
        type: "date",
        value: days.last_day,
        min: days.first_day ?? EARLIEST_DAY,
      }),
    ),
    h("select", { name: "agent", "aria-label": "Agent" }, agents),
    h(
      "label",
      { title: "Leaves out sessions whose records cannot tell" },
      h("input", { type: "checkbox", name: "live", value: "true", checked: Boolean(live) }),
      " Live only",
    ),
    tag &&
      h(
        "a.badge",
        { href: withOptions({ tag: null }), title: "Remove this filter" },
        `tag ${tag} ×`,
      ),
  );
}

/** Says which filters the server was started with, since they hold where the page sets none.
 * @param {Reply<"workspaces"> | undefined} site @returns {Child} */
export function serverFilters(site) {
  const given = Object.entries(site?.filters ?? {}).filter(([, value]) => `${value ?? ""}`);
  const flags = given.map(([name, value]) => `--${name} ${value}`).join(" ");
  return (
    flags &&
    h("p.served", { "data-key": "served" }, "This server was started with ", h("code", null, flags))
  );
}
