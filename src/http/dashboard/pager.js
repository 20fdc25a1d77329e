// Walking through a list that comes a page at a time.

import { get } from "./api.js";
import { html, setText } from "./dom.js";
import { refresh } from "./poll.js";

/** @import {Query} from "./api.js" */

/**
 * @param {string} route
 * @param {string} key Of the list in the reply.
 * @param {number} limit
 */
export function pager(route, key, limit) {
  /** The cursors that have led to this page. @type {number[]} */
  let trail = [];
  /** @type {number | null} */
  let next = null;
  let lastQuery = "";

  /** @param {number[]} cursors */
  function goTo(cursors) {
    [trail, next] = [cursors, null];
    element.parentElement?.scrollIntoView();
    refresh();
  }
  const back = html("button", { onclick: () => goTo(trail.slice(0, -1)) }, "Previous");
  const forward = html("button", { onclick: () => next !== null && goTo([...trail, next]) }, "Next");
  const place = html("span", "quiet");
  const element = html(
    "nav",
    { className: "pager", ariaLabel: "Pages of the list", hidden: true },
    back,
    place,
    forward,
  );

  /**
   * The present page's reply. Another query starts from the first page.
   * @param {Query} [query]
   * @returns {Promise<any>}
   */
  async function load(query = {}) {
    if (JSON.stringify(query) !== lastQuery) [trail, lastQuery] = [[], JSON.stringify(query)];
    const reply = await get(route, { ...query, limit, cursor: trail.at(-1) });
    // Removals may have emptied the last page.
    if (reply[key].length === 0 && trail.pop() !== undefined) return load(query);
    next = reply.next;
    back.disabled = trail.length === 0;
    forward.disabled = next === null;
    element.hidden = back.disabled && forward.disabled;
    setText(place, `Page ${trail.length + 1}${reply.total ? ` of ${Math.ceil(reply.total / limit)}` : ""}`);
    return reply;
  }
  return { element, load };
}
