// Removing with an offer to undo, and the page of what has been removed.

import { button } from "./actions.js";
import { call, post } from "./api.js";
import { emptyState, heading, html, link, listIn } from "./dom.js";
import { notify } from "./notices.js";
import { pager } from "./pager.js";
import { poll } from "./poll.js";
import { libraryTabs, viewsInWords } from "./tile.js";
import { dotted, timeInWords } from "./words.js";

/** @import {Taught} from "./types.js" */
/** @typedef {{id: string, time: string, object: Taught}} Removed */

const ROWS_A_PAGE = 50;
const PERIOD_MS = 5000;

/** @param {string} id Its place in the trash. */
async function restore(id) {
  /** @type {Taught} */
  const object = await post(`trash/${id}/restore`);
  notify(`Restored “${object.name}”, which has ${viewsInWords(object)} now.`);
}

/**
 * @param {string} route
 * @param {string} what
 */
export async function remove(route, what) {
  const id = (await call("DELETE", route)).headers.get("Location")?.split("/").at(-1);
  notify(`Removed ${what}.`, { undo: id ? () => restore(id) : undefined });
}

/** @param {Removed} removed */
function row({ id, time, object }) {
  const details = dotted(object.category, viewsInWords(object), `removed ${timeInWords(time)}`);
  return html(
    "li",
    {},
    html("div", {}, html("strong", {}, object.name), html("p", "quiet", details)),
    button("Restore", () => restore(id), { ariaLabel: `Restore ${object.name}` }),
  );
}

/** @param {AbortSignal} signal */
export function trashPage(signal) {
  const list = html("ul", "card rows slot");
  const showRows = listIn(list, row);
  const pages = pager("trash", "trash", ROWS_A_PAGE);
  const empty = emptyState(
    "The trash is empty",
    "Objects and views that you remove wait here, and can be restored.",
    link("Back to the objects", "#/library", "button"),
  );
  poll(signal, PERIOD_MS, async () => {
    const { trash } = await pages.load();
    showRows(trash);
    empty.hidden = trash.length > 0;
  });
  return [heading("Library", libraryTabs("Trash")), list, empty, pages.element];
}
