// The camera's picture, kept live.

import { get } from "./api.js";
import { html, setText } from "./dom.js";
import { drawOverlay } from "./overlay.js";
import { canSee, daemon, poll } from "./poll.js";
import { sentence } from "./words.js";

/** @import {Picture, Point, Tracked} from "./types.js" */

const FRAME_MS = 66;
const IDLE_MS = 250;
const FINGER_PX = 12;

/**
 * @param {AbortSignal} signal
 * @param {(picture: Picture | null) => void} [onPicture] Null when there is nothing to see.
 */
export function stage(signal, onPicture) {
  const canvas = html("canvas", { width: 640, height: 480, role: "img", ariaLabel: "The camera’s picture" });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const veil = html("p", { className: "veil", role: "status" }, "Waiting for the camera…");
  const options = {
    kind: "colour",
    showsTable: false,
    showsWorkspace: true,
    selected: /** @type {number | null} */ (null),
  };
  /** @type {Picture | null} */
  let shown = null;

  poll(signal, FRAME_MS, async () => {
    if (!canSee()) {
      const reason = daemon.status?.camera.reason;
      setText(veil, reason ? `The camera is blind. ${sentence(reason)}` : "Waiting for the camera…");
      onPicture?.((shown = null));
      return IDLE_MS;
    }
    const started = performance.now();
    // Waiting with `not_frame` would hold a connection for as long as a slow source takes.
    /** @type {Picture} */
    const picture = await get("picture", { kind: options.kind });
    const image = new Image();
    image.src = `data:image/jpeg;base64,${picture.jpeg}`;
    await image.decode();
    if (signal.aborted) return;

    const width = Math.round(canvas.clientWidth * Math.min(devicePixelRatio, 2)) || picture.size_px[0];
    const height = Math.round((width * picture.size_px[1]) / picture.size_px[0]);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.drawImage(image, 0, 0, width, height);
    drawOverlay(context, picture, options);
    setText(veil, "");
    const isNew = picture.scene.frame !== shown?.scene.frame;
    onPicture?.((shown = picture));
    // A slow machine rests for as long as it has worked, which leaves time for typing and for other tabs.
    return Math.max(isNew ? FRAME_MS : IDLE_MS, 2 * (performance.now() - started));
  });

  /**
   * The object under the pointer: by its mask, or else by its box and a finger's width around it.
   * @param {MouseEvent} event
   * @returns {Tracked | undefined}
   */
  function objectAt(event) {
    if (shown === null) return undefined;
    const [x, y] = pixelAt(event, canvas, shown.size_px);
    const { masks, scene } = shown;
    return (
      scene.objects.find((_, index) =>
        masks[index].some(([left, row, length]) => row === y && left <= x && x < left + length),
      ) ??
      scene.objects.find(
        ({ bbox_px: [left, top, width, height] }) =>
          Math.abs(x - left - width / 2) < width / 2 + FINGER_PX &&
          Math.abs(y - top - height / 2) < height / 2 + FINGER_PX,
      )
    );
  }
  return { element: html("div", "stage", canvas, veil), canvas, options, objectAt };
}

/**
 * The frame's pixel under the pointer.
 * @param {MouseEvent} event
 * @param {Element} element It covers the frame exactly.
 * @param {Point} sizePx
 * @returns {Point}
 */
export function pixelAt(event, element, [width, height]) {
  const box = element.getBoundingClientRect();
  return [
    Math.round(((event.clientX - box.left) / box.width) * width),
    Math.round(((event.clientY - box.top) / box.height) * height),
  ];
}
