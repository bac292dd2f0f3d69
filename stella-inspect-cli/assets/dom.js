// Building elements, and updating them in place. Strings only ever become text nodes.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

const SVG_TAGS = new Set(["svg", "rect", "line", "circle", "title"]);

// Control and bidirectional characters, which would hide or reorder what is around them.
const ACTIVE = /(?![\t\n])[\p{Control}\p{Bidi_Control}\u2028\u2029]/gu;
/** The attributes that a person sees or hears. */
const SPOKEN = new Set(["title", "aria-label"]);

/** @param {string} text @returns {string} */
export function visible(text) {
  return text.replace(ACTIVE, (character) => {
    const code = character.charCodeAt(0);
    if (code < 0x20) return String.fromCharCode(0x2400 + code);
    return `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}

/**
 * @param {string} selector A tag with classes, such as `span.badge.good`; `svg:a` for a link in a chart.
 * @param {Attributes | null} [attributes] False and null ones are left out.
 * @param {...Child} children
 * @returns {Element}
 */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element =
    SVG_TAGS.has(tag) || tag.startsWith("svg:")
      ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", ""))
      : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === false || value == null) continue;
    const text = value === true ? "" : `${value}`;
    element.setAttribute(name, SPOKEN.has(name) ? visible(text) : text);
  }
  // `open` changes with the reader's clicks, and this stays as the view built it.
  if (attributes?.open) element.setAttribute("data-open", "");
  append(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child @returns {void} */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child instanceof Node) parent.append(child);
  else if (child !== false && child != null && child !== "") parent.append(visible(`${child}`));
}

/**
 * Makes the children of `shown` like those of `wanted`, keeping every node that can stay. So the
 * scroll position, the focus, a selection, typed text and opened details outlive an update.
 * @param {Element} shown @param {Element} wanted @returns {void}
 */
export function morph(shown, wanted) {
  const keyed = new Map([...shown.children].map((child) => [keyOf(child), child]));
  const kept = new Set([...wanted.children].map(keyOf));
  for (const [key, child] of keyed) if (key !== null && !kept.has(key)) child.remove();
  let next = shown.firstChild;
  for (const fresh of [...wanted.childNodes]) {
    const key = keyOf(fresh);
    const old = key === null ? next : keyed.get(key);
    keyed.delete(key);
    if (!old || old.nodeName !== fresh.nodeName || keyOf(old) !== key) {
      shown.insertBefore(fresh, next);
      continue;
    }
    if (old === next) next = old.nextSibling;
    else shown.insertBefore(old, next);
    if (old instanceof Element && fresh instanceof Element) update(old, fresh);
    else if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  }
  while (next) {
    const stale = next;
    next = next.nextSibling;
    stale.remove();
  }
}

/** @param {Element} old @param {Element} fresh @returns {void} */
function update(old, fresh) {
  // A script fills such an element in, not the view.
  if (fresh.hasAttribute("data-kept")) return;
  if (fresh.hasAttribute("data-open") && !old.hasAttribute("data-open"))
    old.setAttribute("open", "");
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Only the reader closes details.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morph(old, fresh);
}

/** @param {Node} node @returns {string | null} */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}
