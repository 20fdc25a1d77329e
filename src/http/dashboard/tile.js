// A taught object in small, as the library's pages list it.

import { address } from "./api.js";
import { html, link } from "./dom.js";
import { count, dotted } from "./words.js";

/** @import {Taught} from "./types.js" */

/** @param {{id: string}} object */
export const placeOf = ({ id }) => `#/library/object?id=${id}`;

/** @param {Taught} object */
export const viewsInWords = ({ views, views_elsewhere }) =>
  views === 0 && views_elsewhere > 0
    ? `${count(views_elsewhere, "view")} elsewhere`
    : dotted(count(views, "view"), views_elsewhere > 0 && `${views_elsewhere} elsewhere`);

/** @param {Taught} object */
export function tile(object) {
  const { id, name, cover, needs_views } = object;
  const picture = cover && html("img", { loading: "lazy", alt: "", src: address(`objects/${id}/views/${cover}`) });
  return html(
    "a",
    { className: "tile", href: placeOf(object) },
    html("div", "thumb", picture ?? html("span", "quiet", "no picture")),
    html("strong", {}, name),
    html("span", "quiet", viewsInWords(object)),
    needs_views && html("span", "badge warn", "needs views"),
  );
}

/** @param {string} current */
export function libraryTabs(current) {
  const places = { Objects: "#/library", "Look-alikes": "#/library/lookalikes", Trash: "#/library/trash" };
  const tabs = Object.entries(places).map(([label, place]) =>
    Object.assign(link(label, place), { ariaCurrent: label === current ? "page" : null }),
  );
  return html("nav", { className: "segments", ariaLabel: "Parts of the library" }, ...tabs);
}
