// What a capture would cut out now, before any motor starts.

import { button } from "./actions.js";
import { get, post } from "./api.js";
import { card, html, setText } from "./dom.js";
import { notify } from "./notices.js";
import { canSee, poll } from "./poll.js";
import { degrees, dotted, sentence } from "./words.js";

/** @import {Preview} from "./types.js" */

const PREVIEW_MS = 800;

/** @type {Preview} */
const BLIND = { problem: "waiting for the camera", png: null, has_platter: false, elevation_deg: null, tripod: null };

/**
 * @param {AbortSignal} signal
 * @param {(elevationDeg: number | null) => void} onElevation
 */
export function previewCard(signal, onElevation) {
  const image = html("img", { alt: "The object with its mask outlined", hidden: true });
  const [verdict, camera] = [html("p", { role: "status" }, "Looking…"), html("p", "quiet")];
  const keepPlatter = button("Keep a picture of the empty platter", async () => {
    await post("captures/empty-platter");
    notify("The empty platter is kept. Put the object on it.");
  });
  const element = card(
    "1. Place the object",
    html("div", "figure", html("div", "thumb", image), html("div", "stack", verdict, camera)),
    html(
      "details",
      {},
      html("summary", {}, "Is it dark or shiny?"),
      html(
        "p",
        "quiet",
        "Depth misses parts of such things. A picture of the empty platter mends their masks: take the object off first.",
      ),
      keepPlatter,
    ),
  );

  poll(signal, PREVIEW_MS, async () => {
    if (element.closest("[hidden]")) return;
    /** @type {Preview} */
    const { problem, png, has_platter, elevation_deg, tripod } = canSee() ? await get("captures/preview") : BLIND;
    image.hidden = png === null;
    if (png !== null) image.src = `data:image/png;base64,${png}`;
    verdict.className = problem === null ? "note good" : "note warn";
    setText(verdict, sentence(problem ?? "ready, if the outline holds the whole object and nothing else"));
    setText(
      camera,
      dotted(
        elevation_deg !== null && `Camera at ${degrees(elevation_deg)}`,
        tripod && `${Math.round(100 * tripod.height_m)} cm above the table`,
        tripod && !has_platter && "no platter in view",
      ),
    );
    onElevation(elevation_deg);
  });
  return element;
}
