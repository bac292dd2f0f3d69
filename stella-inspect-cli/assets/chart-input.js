// Choosing a chart's bar by pointer, touch or keyboard. The line under the chart tells of it.

import { h } from "./dom.js";

const BAR = ".chart svg a";

/** @param {EventTarget | null} target @param {string} selector @returns {Element | null} */
function around(target, selector) {
  return target instanceof Element ? target.closest(selector) : null;
}

/** @param {Element | null | undefined} bar @returns {void} */
function choose(bar) {
  const chart = bar?.closest(".chart");
  if (!bar || !chart) return;
  for (const other of chart.querySelectorAll("svg a:is(.read, [tabindex='0'])")) {
    other.classList.remove("read");
    other.setAttribute("tabindex", "-1");
  }
  bar.classList.add("read");
  bar.setAttribute("tabindex", "0");
  /** @type {(step: string, name: string, sign: string) => Element} */
  const button = (step, name, sign) =>
    h("button", { type: "button", "data-step": step, "aria-label": name }, sign);
  chart
    .querySelector(".readout")
    ?.replaceChildren(
      button("ArrowLeft", "Earlier bar", "‹"),
      button("ArrowRight", "Later bar", "›"),
      h("a", { href: bar.getAttribute("href"), tabindex: -1 }, bar.getAttribute("aria-label")),
    );
}

/** The bar that `key` leads to from `bar`. @param {Element} bar @param {string} key @returns {Element | undefined} */
function stepped(bar, key) {
  const bars = [...(bar.parentElement?.children ?? [])];
  const at = bars.indexOf(bar);
  /** @type {(other: Element) => boolean} */
  const isMarked = (other) => other.querySelector(".miss, .compaction") !== null;
  return {
    ArrowLeft: bars[at - 1],
    ArrowRight: bars[at + 1],
    Home: bars[0],
    End: bars.at(-1),
    PageUp: bars.slice(0, at).findLast(isMarked),
    PageDown: bars.slice(at + 1).find(isMarked),
  }[key];
}

/** @param {HTMLElement} main @returns {void} */
export function listenToCharts(main) {
  let isTouch = false;
  main.addEventListener("pointerdown", (event) => {
    isTouch = event.pointerType === "touch";
  });
  // A finger that slides keeps its first target, so the bar is found by the place.
  main.addEventListener("pointermove", ({ target, clientX, clientY }) => {
    if (around(target, BAR)) choose(around(document.elementFromPoint(clientX, clientY), BAR));
  });
  main.addEventListener("click", (event) => {
    const bar = around(event.target, BAR);
    // A finger cannot hover, and is wider than a bar: a tap chooses, and the line below opens.
    if (bar && isTouch) {
      event.preventDefault();
      choose(bar);
    }
    const step = around(event.target, "[data-step]")?.getAttribute("data-step");
    const chosen = around(event.target, ".chart")?.querySelector(".read");
    if (step && chosen) choose(stepped(chosen, step));
  });
  main.addEventListener("keydown", (event) => {
    isTouch = false;
    const bar = around(event.target, BAR);
    const next = bar && !event.altKey && !event.metaKey && stepped(bar, event.key);
    if (!(next instanceof SVGElement)) return;
    event.preventDefault();
    next.focus();
  });
  main.addEventListener("focusin", ({ target }) => choose(around(target, BAR)));
}
