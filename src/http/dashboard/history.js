// The History page: what was seen and when.

import { address, objectNamed } from "./api.js";
import { emptyState, field, heading, html, link, listIn, table } from "./dom.js";
import { suggestingField } from "./naming.js";
import { pager } from "./pager.js";
import { poll, refresh } from "./poll.js";
import { duration, percent, reasonInWords, timeInWords } from "./words.js";

/** @import {Sighting} from "./types.js" */

const ROWS_A_PAGE = 50;
const PERIOD_MS = 3000;

/** @param {Sighting} sighting */
function row({ name, category, confidence, reason, first_seen, last_seen }) {
  return html(
    "tr",
    {},
    html("td", "tight", timeInWords(first_seen)),
    html("td", "tight", duration((Date.parse(last_seen) - Date.parse(first_seen)) / 1000)),
    name === null
      ? html("td", "quiet", reason ? `unknown: ${reasonInWords(reason)}` : "unknown")
      : html("td", {}, html("strong", {}, name)),
    html("td", {}, category),
    html("td", "tight", confidence !== null && percent(confidence)),
  );
}

/** @param {HTMLInputElement} input It holds local time. A year that is half typed is no bound yet. */
const instantIn = (input) => (input.value && input.validity.valid ? new Date(input.value).toISOString() : null);

/**
 * @param {AbortSignal} signal
 * @param {URLSearchParams} parameters
 */
export function historyPage(signal, parameters) {
  const object = suggestingField("Object", "name", {
    type: "search",
    placeholder: "any",
    value: parameters.get("object") ?? "",
  });
  const category = suggestingField("Category", "category", { type: "search", placeholder: "any" });
  const timeInput = () => html("input", { type: "datetime-local", min: "1970-01-02T00:00", max: "9999-01-01T00:00" });
  const [since, until] = [timeInput(), timeInput()];
  const filters = html(
    "div",
    { className: "filters", role: "search", oninput: refresh },
    object.element,
    category.element,
    field("From", since),
    field("Until", until),
  );

  const rows = html("tbody");
  const showRows = listIn(rows, row);
  const sheet = table(["First seen", "For", "Object", "Category", "Confidence"], rows);
  sheet.hidden = true;
  const pages = pager("sightings", "sightings", ROWS_A_PAGE);
  const csv = html("a", { className: "button end", href: address("sightings.csv"), download: "" }, "Export CSV");
  const noMatch = emptyState("Nothing matches", "Type a name in full, or widen the time.");
  const empty = emptyState(
    "Nothing has been seen yet",
    "Whatever stands on the table is noted here. Put something down.",
    link("Watch the table", "#/live", "button"),
  );

  poll(signal, PERIOD_MS, async () => {
    const name = object.input.value.trim();
    const query = {
      // By its id, an object is also found under the names that it had before.
      object: name && ((await objectNamed(name))?.id ?? name),
      category: category.input.value.trim(),
      since: instantIn(since),
      until: instantIn(until),
    };
    csv.href = address("sightings.csv", query);
    const { sightings } = await pages.load(query);
    const isFiltered = Object.values(query).some(Boolean);
    showRows(sightings);
    sheet.hidden = sightings.length === 0;
    empty.hidden = !sheet.hidden || isFiltered;
    noMatch.hidden = !sheet.hidden || !isFiltered;
  });
  return [heading("History", csv), filters, sheet, empty, noMatch, pages.element];
}
