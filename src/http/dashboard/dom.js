// Building elements. A string only ever becomes a text node, so no name can become markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} [properties] A string is the class.
 * @param {Child[]} children
 */
export function html(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
export function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/**
 * Unchanged text is left alone, so that it stays selected and a screen reader does not repeat it.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Makes a function that shows a list in `container`. An item keeps its element for as long as its key stays, and
 * with it the focus and what has been typed.
 * @template Item
 * @param {Element} container
 * @param {(item: Item) => Element | {element: Element, update: (item: Item) => void}} build
 * @param {(item: Item) => unknown} [keyOf] Without it, any change makes a new element.
 * @returns {(items: Item[]) => void}
 */
export function listIn(container, build, keyOf = JSON.stringify) {
  /** @type {Map<unknown, {element: Element, update?: (item: Item) => void}>} */
  let rows = new Map();
  return (items) => {
    const before = rows;
    rows = new Map();
    for (const item of items) {
      const built = before.get(keyOf(item)) ?? build(item);
      const row = built instanceof Element ? { element: built, update: undefined } : built;
      row.update?.(item);
      rows.set(keyOf(item), row);
    }
    for (const [key, { element }] of before) if (!rows.has(key)) element.remove();
    [...rows.values()].forEach(({ element }, index) => {
      if (container.children[index] !== element) container.insertBefore(element, container.children[index] ?? null);
    });
  };
}

/**
 * @param {string} label
 * @param {Child[]} control
 */
export const field = (label, ...control) => html("label", "field", html("span", {}, label), ...control);

/**
 * @param {string} label
 * @param {HTMLInputElement} input
 */
export const choice = (label, input) => html("label", "choice", input, label);

/**
 * @param {string} label
 * @param {string} href
 * @param {string} [className]
 */
export const link = (label, href, className = "") => html("a", { href, className }, label);

/**
 * @param {string} title
 * @param {Child[]} content
 */
export const card = (title, ...content) => html("section", "card", html("h2", {}, title), ...content);

/**
 * @param {string} title
 * @param {Child[]} actions
 */
export const heading = (title, ...actions) => html("div", "heading", html("h1", {}, title), ...actions);

/**
 * What stands in for an empty list. It is hidden at first.
 * @param {string} title
 * @param {string} advice
 * @param {Child[]} actions
 */
export function emptyState(title, advice, ...actions) {
  const content = [html("h2", {}, title), html("p", "quiet", advice), html("div", "row", ...actions)];
  return html("div", { className: "empty", hidden: true }, ...content);
}

/**
 * @param {string[]} columns
 * @param {HTMLElement} body
 */
export function table(columns, body) {
  const head = html("thead", {}, html("tr", {}, ...columns.map((column) => html("th", { scope: "col" }, column))));
  return html("div", "card sheet", html("table", {}, head, body));
}
