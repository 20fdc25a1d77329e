// Fields for a name and a category, which suggest those of the library.

import { get, post } from "./api.js";
import { field, html, listIn } from "./dom.js";
import { notify } from "./notices.js";
import { count } from "./words.js";

/** @import {Lesson, Taught} from "./types.js" */

const LONGEST_NAME = 200;
const MOST_SUGGESTED = 50;

let lists = 0;

/**
 * @param {string} label
 * @param {"name" | "category"} suggested
 * @param {Partial<HTMLInputElement>} [properties]
 */
export function suggestingField(label, suggested, properties = {}) {
  const options = html("datalist", { id: `suggestions-${++lists}` });
  const showOptions = listIn(options, (/** @type {string} */ value) => html("option", { value }));
  const input = html("input", { maxLength: LONGEST_NAME, autocomplete: "off", autocapitalize: "off", ...properties });
  if (input.required) input.pattern = ".*\\S.*";
  input.setAttribute("list", options.id);
  input.onfocus = input.oninput = async () => {
    const search = input.value.trim();
    /** @type {{objects: Taught[]}} */
    const { objects } = await get("objects", { search, limit: MOST_SUGGESTED }).catch(() => ({ objects: [] }));
    if (search === input.value.trim()) showOptions([...new Set(objects.flatMap((object) => object[suggested] ?? []))]);
  };
  return { input, element: html("div", {}, field(label, input), options) };
}

export function lessonFields() {
  const name = suggestingField("Name", "name", { required: true });
  const category = suggestingField("Category", "category", { placeholder: "optional" });
  return {
    element: html("div", "pair", name.element, category.element),
    focus: () => name.input.focus(),
    /** @returns {Lesson} */
    read: () => ({ name: name.input.value.trim(), category: category.input.value.trim() || null }),
    /** @param {Lesson | null} lesson */
    write(lesson) {
      name.input.value = lesson?.name ?? "";
      category.input.value = lesson?.category ?? "";
    },
  };
}

/**
 * @param {string} route Of a track or a review group.
 * @param {Lesson} lesson
 */
export async function teach(route, lesson) {
  /** @type {Taught & {added: number}} */
  const { name, added } = await post(`${route}/teach`, lesson);
  notify(added === 0 ? `“${name}” had these views already.` : `Taught “${name}” ${count(added, "new view")}.`);
}
