// The Library page: the taught objects by category.

import { button } from "./actions.js";
import { get } from "./api.js";
import { emptyState, heading, html, link, listIn } from "./dom.js";
import { modelCard } from "./model.js";
import { askToExport, importButton } from "./packs.js";
import { pager } from "./pager.js";
import { poll, refresh } from "./poll.js";
import { libraryTabs, tile } from "./tile.js";

/** @import {Taught} from "./types.js" */
/** @typedef {[category: string | null, objects: Taught[]]} Shelf */

const OBJECTS_A_PAGE = 48;
const PERIOD_MS = 3000;

/** @param {Taught[]} objects */
function byCategory(objects) {
  /** @type {Map<string | null, Taught[]>} */
  const shelves = new Map();
  for (const object of objects) shelves.set(object.category, [...(shelves.get(object.category) ?? []), object]);
  return [...shelves];
}

/** @param {Shelf} shelf */
function shelfOf([category]) {
  const tiles = html("div", "tiles");
  const showTiles = listIn(tiles, tile);
  const title = html("h2", category === null ? "quiet" : "", category ?? "No category");
  return {
    element: html("section", "stack", title, tiles),
    update: (/** @type {Shelf} */ shelf) => showTiles(shelf[1]),
  };
}

/** @param {AbortSignal} signal */
export function libraryPage(signal) {
  const search = html("input", {
    type: "search",
    placeholder: "Search",
    ariaLabel: "Search",
    maxLength: 200,
    oninput: refresh,
  });
  const shelves = html("div", "shelves");
  const showShelves = listIn(shelves, shelfOf, ([category]) => category);
  const pages = pager("objects", "objects", OBJECTS_A_PAGE);
  const noMatch = emptyState("Nothing matches", "No name or category has that in it. Try fewer letters.");
  const empty = emptyState(
    "Nothing has been taught yet",
    "Click a thing in the live picture and name it, capture it on a turntable, or import packs from another station.",
    link("Teach by pointing", "#/live", "button primary"),
    link("Capture an object", "#/capture", "button"),
  );
  const exportAll = button("Export…", async () =>
    askToExport((await get("objects", { search: search.value.trim() })).objects),
  );

  poll(signal, PERIOD_MS, async () => {
    const query = { search: search.value.trim(), order: "category" };
    /** @type {{objects: Taught[]}} */
    const { objects } = await pages.load(query);
    showShelves(byCategory(objects));
    exportAll.disabled = objects.length === 0;
    empty.hidden = objects.length > 0 || query.search !== "";
    noMatch.hidden = objects.length > 0 || query.search === "";
  });
  return [
    heading("Library", libraryTabs("Objects"), html("div", "row end", search, importButton(), exportAll)),
    shelves,
    empty,
    noMatch,
    pages.element,
    modelCard(signal),
  ];
}
