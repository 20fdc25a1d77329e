// Drawing the workspace on the picture, with a pointer or with the keyboard.

import { button } from "./actions.js";
import { call } from "./api.js";
import { fill, html, setText, svg } from "./dom.js";
import { notify } from "./notices.js";
import { pixelAt } from "./stage.js";
import { count } from "./words.js";

/** @import {Picture, Point} from "./types.js" */

const MOST_CORNERS = 64;

/** @type {Record<string, Point | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Gives a `surface` to lay over the picture, and a `panel` to put beside it.
 * @param {Picture} picture
 * @param {() => void} close
 */
export function workspaceEditor({ size_px: sizePx, workspace_px: saved }, close) {
  const [width, height] = sizePx;
  const corners = [...(saved ?? [])];
  const radiusPx = width / 90;
  /** @type {Point} */
  let cursor = [width / 2, height / 2];
  /** The index of the corner that follows the pointer. */
  let dragged = -1;

  const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}` });
  const surface = html(
    "div",
    { className: "drawing", tabIndex: 0, role: "application", ariaLabel: "Workspace" },
    drawing,
  );
  const tally = html("p", { role: "status" });
  const save = button(
    "Save workspace",
    async () => {
      await call("PUT", "workspace", { body: { corners_px: corners } });
      notify("Only what stands inside the workspace is reported now.");
      close();
    },
    { className: "primary" },
  );

  function draw() {
    const [x, y] = cursor;
    const arm = 2 * radiusPx;
    fill(
      drawing,
      svg("polygon", { points: corners.join(" ") }),
      ...corners.map(([cx, cy]) => svg("circle", { cx, cy, r: radiusPx })),
      svg("path", { d: `M${x - arm} ${y}H${x + arm}M${x} ${y - arm}V${y + arm}` }),
    );
    save.disabled = corners.length < 3;
    setText(tally, `${count(corners.length, "corner")}${save.disabled ? "; it needs at least 3" : ""}`);
  }

  /** @param {Point} to */
  function moveCursor([x, y]) {
    cursor = [Math.max(0, Math.min(x, width)), Math.max(0, Math.min(y, height))];
    if (dragged >= 0) corners[dragged] = cursor;
    draw();
  }

  /** Gives the new corner's index. */
  const addCorner = () => (corners.length < MOST_CORNERS ? corners.push(cursor) - 1 : -1);

  surface.onpointerdown = (event) => {
    moveCursor(pixelAt(event, surface, sizePx));
    const near = corners.findIndex(([x, y]) => Math.hypot(x - cursor[0], y - cursor[1]) < 2.5 * radiusPx);
    dragged = near >= 0 ? near : addCorner();
    surface.setPointerCapture(event.pointerId);
    draw();
  };
  surface.onpointermove = (event) => dragged >= 0 && moveCursor(pixelAt(event, surface, sizePx));
  surface.onlostpointercapture = () => (dragged = -1);
  surface.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    const stepPx = width / (event.shiftKey ? 320 : 32);
    if (arrow) moveCursor([cursor[0] + arrow[0] * stepPx, cursor[1] + arrow[1] * stepPx]);
    else if (event.key === " ") addCorner();
    else if (event.key === "Backspace") corners.pop();
    else if (event.key === "Enter") save.click();
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
    draw();
  };

  function startAgain() {
    corners.length = 0;
    draw();
    surface.focus();
  }

  const keys = Object.entries({
    Arrows: "move the cross; with Shift, finely",
    Space: "adds a corner",
    Backspace: "takes the last one away",
    Enter: "saves",
  }).flatMap(([key, effect]) => [html("dt", {}, html("kbd", {}, key)), html("dd", {}, effect)]);
  const panel = html(
    "section",
    "card",
    html("h2", {}, "Draw the workspace"),
    html("p", "quiet", "Click the corners of the area that matters, and drag one to move it."),
    html("dl", "facts", ...keys),
    tally,
    html("div", "row", save, button("Start again", startAgain), button("Cancel", close)),
  );
  draw();
  return { surface, panel };
}
