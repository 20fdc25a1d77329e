// One object of the library: its views, and renaming, merging, exporting and removing it.

import { ask, button, form } from "./actions.js";
import { ApiError, address, call, get, objectNamed, post } from "./api.js";
import { card, emptyState, html, link, listIn, setText } from "./dom.js";
import { lessonFields, suggestingField } from "./naming.js";
import { notify } from "./notices.js";
import { askToExport } from "./packs.js";
import { pager } from "./pager.js";
import { poll } from "./poll.js";
import { placeOf, viewsInWords } from "./tile.js";
import { remove } from "./trash.js";
import { count, degrees, dotted, sentence, timeInWords } from "./words.js";

/** @import {Advice, Taught} from "./types.js" */

const VIEWS_A_PAGE = 60;

/** @param {Taught} object */
function whereItsViewsAre({ needs_views, views_elsewhere }) {
  if (needs_views)
    return "It came as a pack that this version cannot use, and is known only by the views that are here. Capture it, or import it with its views.";
  if (views_elsewhere === 0) return "";
  return `It came as a pack, learned from ${count(views_elsewhere, "view")} that this station does not have.`;
}

/**
 * @param {Taught} object
 * @param {(place: string) => void} leave
 */
function askToMerge(object, leave) {
  const target = suggestingField("Merge into", "name", { required: true });
  const explanation = html("p", {}, "Its views go to the object that you name here, and it goes to the trash.");
  ask(`Merge “${object.name}”`, [explanation, target.element], "Merge", async () => {
    const into = await objectNamed(target.input.value.trim());
    if (into === undefined || into.id === object.id) throw new Error("no other object has that name");
    await post(`objects/${object.id}/merge`, { into: into.id });
    notify(`Merged “${object.name}” into “${into.name}”.`);
    leave(placeOf(into));
  });
}

/**
 * @param {AbortSignal} signal
 * @param {URLSearchParams} parameters
 */
export function objectPage(signal, parameters) {
  const route = `objects/${encodeURIComponent(parameters.get("id") || "none")}`;
  /** @type {Taught} */
  let object;
  let isGone = false;

  /** @param {string} place */
  function leave(place) {
    isGone = true;
    if (!signal.aborted) location.replace(place);
  }

  /** @param {string} key */
  function viewTile(key) {
    async function removeView() {
      const isLast = object.views === 1;
      await remove(`${route}/views/${key}`, `${isLast ? "the last" : "a"} view of “${object.name}”`);
      if (isLast) leave("#/library");
    }
    const picture = html("img", { loading: "lazy", alt: "A view", src: address(`${route}/views/${key}`) });
    return html(
      "li",
      "thumb",
      picture,
      button("×", removeView, { ariaLabel: "Remove this view", title: "Remove this view" }),
    );
  }

  const [title, facts, origin] = [html("h1"), html("p", "quiet"), html("p", "note warn")];
  const views = html("ul", { className: "thumbs", ariaLabel: "Views" });
  const showViews = listIn(views, viewTile);
  const pages = pager(`${route}/views`, "views", VIEWS_A_PAGE);
  const [verdict, reason] = [html("p", {}, "Checking…"), html("p", "quiet")];
  const [capture, history] = [link("Capture more views", "", "button"), link("Its history", "", "button")];
  const fields = lessonFields();
  const rename = form([fields.element], "Save", async () => {
    await call("PATCH", route, { body: fields.read() });
    notify("Saved.");
  });
  const merge = button("Merge…", () => askToMerge(object, leave));
  const actions = html(
    "div",
    "row end",
    history,
    button("Export…", () => askToExport([object])),
    merge,
    button("Remove", () => remove(route, `“${object.name}”`).then(() => leave("#/library")), { className: "danger" }),
  );
  const content = html(
    "div",
    { className: "stack", hidden: true },
    html("div", "heading", html("div", {}, title, facts), actions),
    html(
      "div",
      "split",
      card("Views", origin, views, pages.element),
      html(
        "div",
        "stack beside",
        card("Name and category", rename),
        card("Would more views help?", verdict, reason, capture),
      ),
    ),
  );
  const missing = emptyState(
    "This object is not in the library",
    "It may have been removed, or merged into another.",
    link("Look in the trash", "#/library/trash", "button"),
  );

  /** @param {Taught} latest */
  function show(latest) {
    // What is being typed stays, unless the object itself has changed.
    if (latest.name !== object?.name || latest.category !== object.category) fields.write(latest);
    object = latest;
    const { name, category } = object;
    setText(title, name);
    setText(facts, dotted(category, viewsInWords(object), `taught ${timeInWords(object.created)}`));
    setText(origin, whereItsViewsAre(object));
    merge.disabled = object.views_elsewhere > 0;
    merge.title = merge.disabled ? "Merging needs all of its views" : "";
    capture.href = `#/capture?${new URLSearchParams({ name, category: category ?? "" })}`;
    history.href = `#/history?${new URLSearchParams({ object: name })}`;
  }

  /** @param {Advice} advice */
  function showAdvice({ more_views_would_help: wouldHelp, reason: why, elevations_deg }) {
    verdict.className = wouldHelp ? "note warn" : "note good";
    setText(verdict, `${wouldHelp ? "Yes" : "No"}. ${sentence(why)}`);
    setText(reason, elevations_deg.length > 0 ? `Captured from ${elevations_deg.map(degrees).join(", ")}.` : "");
  }

  let advisedRevision = -1;
  poll(signal, Infinity, async () => {
    if (isGone) return;
    try {
      show(await get(route));
    } catch (error) {
      if (!(error instanceof ApiError && [400, 404].includes(error.status))) throw error;
      [content.hidden, missing.hidden] = [true, false];
      return;
    }
    showViews((await pages.load()).views);
    [content.hidden, missing.hidden] = [false, true];
    const { revision } = object;
    if (revision === advisedRevision) return;
    // Advice is slow, and the next change must not wait for it.
    advisedRevision = revision;
    get(`${route}/advice`, {}, signal).then(
      (advice) => revision === advisedRevision && showAdvice(advice),
      () => (advisedRevision = -1),
    );
  });
  return [html("p", {}, link("← Library", "#/library")), content, missing];
}
