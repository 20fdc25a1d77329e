// The selected track: what it is taken for and why, and teaching, confirming or correcting it.

import { button, form } from "./actions.js";
import { html, listIn, setText } from "./dom.js";
import { lessonFields, teach } from "./naming.js";
import { dotted, percent, reasonInWords, titleOf } from "./words.js";

/** @import {Lesson, Tracked} from "./types.js" */

/** @param {Tracked} object */
export const detailsOf = (object) =>
  dotted(
    object.reason === null ? object.category : reasonInWords(object.reason),
    object.confidence !== null && `${percent(object.confidence)} sure`,
    object.covered && "covered",
  );

/**
 * @param {Tracked} first The track as it was when it was selected.
 * @param {() => void} close
 */
export function trackPanel(first, close) {
  /** @param {Lesson} lesson */
  const teachAndClose = (lesson) => teach(`tracks/${first.track}`, lesson).then(close);

  /** @param {Tracked["candidates"][number]} candidate */
  function candidateRow({ name }) {
    const score = html("span", "quiet");
    const pick = button("", () => teachAndClose({ name, category: null }), { ariaLabel: `It is ${name}` });
    pick.append(html("span", {}, name), score);
    /** @param {{score: number}} candidate */
    const update = (candidate) => setText(score, candidate.score.toFixed(2));
    return { element: html("li", {}, pick), update };
  }

  const [title, details, size] = [html("h2"), html("p"), html("p", "quiet")];
  const candidates = html("ol", "candidates");
  const showCandidates = listIn(candidates, candidateRow, (candidate) => candidate.name);
  const choices = html("div", "stack", html("h3", {}, "Or pick a candidate"), candidates);
  // The name is the one that was there at the click, so that the button cannot change under the pointer.
  const { name } = first;
  const confirm = name !== null && button(`Yes, it is “${name}”`, () => teachAndClose({ name, category: null }));
  const fields = lessonFields();
  const controls = html(
    "fieldset",
    "stack",
    confirm,
    html("h3", {}, confirm ? "No, it is something else" : "What is it?"),
    form([fields.element], confirm ? "Correct" : "Teach", () => teachAndClose(fields.read())),
    choices,
  );
  const element = html(
    "section",
    { className: "card selected", ariaLabel: "Selected object" },
    html("div", "heading", title, html("button", { className: "plain", ariaLabel: "Close", onclick: close }, "×")),
    html("div", {}, details, size),
    controls,
  );
  element.onkeydown = (event) => void (event.key === "Escape" && close());

  /** @param {Tracked | undefined} object */
  function update(object) {
    controls.disabled = object === undefined;
    setText(details, object ? detailsOf(object) : "It is no longer in view.");
    if (object === undefined) return;
    setText(title, titleOf(object));
    setText(size, object.size_m ? `${object.size_m.map((side) => Math.round(100 * side)).join(" × ")} cm` : "");
    choices.hidden = object.candidates.length === 0;
    // Candidates keep their order while one is being aimed at.
    if (!candidates.matches(":hover, :focus-within")) showCandidates(object.candidates);
  }
  update(first);
  return { element, update, focus: fields.focus };
}
