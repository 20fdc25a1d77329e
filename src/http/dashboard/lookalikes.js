// Which objects are easily confused. The comparison is costly, so it goes a page at a time, when asked.

import { button } from "./actions.js";
import { get } from "./api.js";
import { emptyState, heading, html, link, setText } from "./dom.js";
import { libraryTabs, tile } from "./tile.js";
import { count } from "./words.js";

/** @import {Paged, Taught} from "./types.js" */
/** @typedef {{object: Taught, lookalikes: Taught[]}} Confusion */

const OBJECTS_A_PAGE = 24;

/** @param {Confusion} confusion */
const row = ({ object, lookalikes }) =>
  html(
    "li",
    "card",
    html("div", "tiles", tile(object), html("span", "quiet between", "looks like"), ...lookalikes.map(tile)),
  );

/** @param {AbortSignal} signal */
export function lookalikesPage(signal) {
  /** @type {number | null} */
  let cursor = null;
  const pairs = new Set();
  const list = html("ul", "shelves slot");
  const progress = html("p", { className: "quiet", role: "status" });
  const none = emptyState(
    "No look-alikes",
    "No two objects are easily confused. Look again when you have taught more.",
    link("Back to the objects", "#/library", "button"),
  );
  const advice = html(
    "p",
    { className: "note", hidden: true },
    "If two are the same thing, open one and merge it into the other. If not, capture the sides on which they differ.",
  );
  const more = button("Compare more", async () => {
    setText(progress, "Comparing…");
    try {
      /** @type {Required<Paged> & {confusions: Confusion[]}} */
      const { confusions, next, total } = await get("confusions", { limit: OBJECTS_A_PAGE, cursor }, signal);
      for (const { object, lookalikes } of confusions) {
        // A pair is reported from both of its ends, and shown once.
        const unshown = lookalikes.filter((other) => !pairs.has(`${other.id} ${object.id}`));
        for (const other of unshown) pairs.add(`${object.id} ${other.id}`);
        if (unshown.length > 0) list.append(row({ object, lookalikes: unshown }));
      }
      cursor = next;
      more.hidden = next === null;
      advice.hidden = list.children.length === 0;
      none.hidden = !more.hidden || !advice.hidden;
      setText(progress, `Compared ${next ?? total} of ${count(total, "object")}.`);
    } catch (error) {
      setText(progress, "");
      if (!signal.aborted) throw error;
    }
  });
  more.click();
  return [heading("Library", libraryTabs("Look-alikes")), advice, list, none, html("div", "pager", progress, more)];
}
