// The prompt between passes: which heights of the camera and which sides are still to do.

import { button } from "./actions.js";
import { get } from "./api.js";
import { card, fill, html, link, setText } from "./dom.js";
import { notifyOfError } from "./notices.js";
import { placeOf } from "./tile.js";
import { degrees, sentence } from "./words.js";

/** @import {Advice, Capture} from "./types.js" */

/** Those of the Washington dataset. */
const ELEVATIONS_DEG = [30, 45, 60];
const TOLERANCE_DEG = 7.5;

/**
 * @param {number[]} missingDeg
 * @param {number | null} nowDeg
 */
function promptFor(missingDeg, nowDeg) {
  if (missingDeg.length === 0)
    return "All three heights are covered. If it can rest on another side, capture that too.";
  if (nowDeg === null) return `Put the object back, and move the camera to ${degrees(missingDeg[0])}.`;
  const [wantedDeg] = [...missingDeg].sort((one, other) => Math.abs(one - nowDeg) - Math.abs(other - nowDeg));
  const now = `The camera is at ${degrees(nowDeg)}`;
  if (Math.abs(wantedDeg - nowDeg) <= TOLERANCE_DEG / 2) return `${now}, which will do. Start the next pass.`;
  return `${now}. ${wantedDeg > nowDeg ? "Raise" : "Lower"} it to ${degrees(wantedDeg)}, and start the next pass.`;
}

/**
 * @param {Capture} capture One that is done.
 * @param {{startAgain: () => void, askForSide: () => void, startAfresh: () => void}} choices
 */
export function outcomeCard({ object, elevation_deg, lookalikes, registered }, choices) {
  let capturedDeg = elevation_deg === null ? [] : [elevation_deg];
  let nowDeg = elevation_deg;
  const heights = html("ul", { className: "row", ariaLabel: "Heights of the camera" });
  const [prompt, advice] = [html("p", { className: "lead", role: "status" }), html("p", "quiet")];

  /** @param {number | null} elevationDeg */
  function showElevation(elevationDeg) {
    nowDeg = elevationDeg;
    const missingDeg = ELEVATIONS_DEG.filter((wanted) =>
      capturedDeg.every((had) => Math.abs(had - wanted) > TOLERANCE_DEG),
    );
    const badges = ELEVATIONS_DEG.map((wanted) =>
      missingDeg.includes(wanted)
        ? html("li", "badge", `${wanted}° to do`)
        : html("li", "badge good", `${wanted}° done`),
    );
    fill(heights, ...badges);
    setText(prompt, promptFor(missingDeg, nowDeg));
  }
  showElevation(nowDeg);

  if (object) {
    get(`objects/${object.id}/advice`).then((/** @type {Advice} */ { elevations_deg, reason }) => {
      capturedDeg = [...capturedDeg, ...elevations_deg];
      setText(advice, sentence(reason));
      showElevation(nowDeg);
    }, notifyOfError);
  }
  const element = card(
    "What next?",
    heights,
    prompt,
    advice,
    lookalikes.length > 0 && html("p", "note warn", `It is hard to tell from “${lookalikes.join("”, “")}”.`),
    registered === false &&
      html("p", "quiet", "This pass could not be aligned with the earlier ones. Only exported poses need that."),
    html(
      "div",
      "row",
      button("Start the next pass", choices.startAgain, { className: "primary" }),
      button("Lay it on another side", choices.askForSide),
      button("Capture another object", choices.startAfresh),
      object && link("See it in the library", placeOf(object)),
    ),
  );
  return { element, showElevation };
}
