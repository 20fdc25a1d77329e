// The Review page: strangers and doubtful sightings, in groups that one name teaches.

import { ask, button, form } from "./actions.js";
import { address, call } from "./api.js";
import { emptyState, heading, html, link, listIn, setText } from "./dom.js";
import { lessonFields, teach } from "./naming.js";
import { pager } from "./pager.js";
import { poll } from "./poll.js";
import { capitalised, count, dotted, reasonInWords, timeInWords } from "./words.js";

/** @import {ReviewGroup, ReviewItem} from "./types.js" */

const GROUPS_A_PAGE = 12;
const VIEWS_AT_FIRST = 8;
const PERIOD_MS = 2000;

/** @param {ReviewItem} item */
function itemTile({ id, time }) {
  const route = `review/items/${id}`;
  const label = "Dismiss this view";
  return html(
    "li",
    "thumb",
    html("img", { src: address(route), alt: `Seen ${timeInWords(time)}` }),
    button("×", () => call("DELETE", route), { ariaLabel: label, title: label }),
  );
}

/** @param {ReviewGroup} group */
function groupCard(group) {
  const route = `review/${group.id}`;
  let mostShown = VIEWS_AT_FIRST;
  const [title, details] = [html("h2"), html("p", "quiet")];
  const views = html("ul", { className: "thumbs", ariaLabel: "Views" });
  const showViews = listIn(views, itemTile, (item) => item.id);
  const showAll = button("Show all", () => (mostShown = Infinity));
  const suggestion = html("div", "slot");
  const showSuggestion = listIn(suggestion, (/** @type {string} */ name) =>
    button(`It is “${name}”`, () => teach(route, { name, category: null })),
  );
  const fields = lessonFields();
  const dismiss = button("Dismiss…", () => {
    const warning = html("p", {}, "Its views are deleted for good, and nothing is taught.");
    ask("Dismiss this group", [warning], "Dismiss", () => call("DELETE", route));
  });
  const element = html(
    "li",
    "card",
    html("div", {}, title, details),
    views,
    showAll,
    form([fields.element], "Teach", () => teach(route, fields.read()), suggestion, dismiss),
  );

  /** @param {ReviewGroup} group */
  function update({ items }) {
    const [{ reason, time, candidate }] = items;
    setText(title, capitalised(reasonInWords(reason)));
    setText(details, dotted(count(items.length, "view"), timeInWords(time)));
    showViews(items.slice(0, mostShown));
    showAll.hidden = items.length <= mostShown;
    // A stranger's best candidate is only the least unlike.
    showSuggestion(candidate !== null && reason !== "stranger" ? [candidate] : []);
  }
  return { element, update };
}

/** @param {AbortSignal} signal */
export function reviewPage(signal) {
  const groups = html("ul", { className: "groups slot", ariaLabel: "Groups" });
  const showGroups = listIn(groups, groupCard, (group) => group.id);
  const pages = pager("review", "groups", GROUPS_A_PAGE);
  const empty = emptyState(
    "Nothing waits for a name",
    "Strangers and doubtful sightings gather here. Put something new on the table, and leave it for a moment.",
    link("Watch the table", "#/live", "button"),
  );
  poll(signal, PERIOD_MS, async () => {
    const reply = await pages.load();
    showGroups(reply.groups);
    empty.hidden = reply.groups.length > 0;
  });
  const hint = html("p", "quiet", "One name teaches a whole group. Dismiss any view that does not belong first.");
  return [heading("Review", hint), groups, empty, pages.element];
}
