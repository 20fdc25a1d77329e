// Drawing a picture with its masks, names, table and workspace.

import { percent, titleOf } from "./words.js";

/** @import {Picture, Run, Tracked} from "./types.js" */

const TABLE_RUN_HEIGHT_PX = 4;

/** @param {Tracked} object */
export const colourOf = (object) => (object.name === null ? "#d6d3d1" : `hsl(${(object.track * 137.5) % 360} 85% 68%)`);

/**
 * @param {Run[]} runs
 * @param {number} heightPx
 * @param {number} scale
 */
function pathOf(runs, heightPx, scale) {
  const path = new Path2D();
  for (const [x, y, length] of runs) {
    // On whole pixels, or seams would show between the rows.
    const [top, bottom] = [Math.round(y * scale), Math.round((y + heightPx) * scale)];
    path.rect(x * scale, top, length * scale, bottom - top);
  }
  return path;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Path2D} path
 */
function outsideOf({ canvas }, path) {
  const outside = new Path2D(path);
  outside.rect(0, 0, canvas.width, canvas.height);
  return outside;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Picture} picture
 * @param {{showsTable?: boolean, showsWorkspace?: boolean, selected?: number | null}} options
 */
export function drawOverlay(context, picture, { showsTable, showsWorkspace, selected }) {
  const { canvas } = context;
  const scale = canvas.width / picture.size_px[0];
  // One CSS pixel, or a little less in a small picture, which the names would otherwise hide.
  const unit = (canvas.width / (canvas.clientWidth || canvas.width)) * (canvas.clientWidth < 480 ? 0.75 : 1);
  if (showsTable) {
    context.fillStyle = "#2dd4bf66";
    context.fill(pathOf(picture.table, TABLE_RUN_HEIGHT_PX, scale));
  }
  if (showsWorkspace && picture.workspace_px) {
    const outline = new Path2D();
    for (const [x, y] of picture.workspace_px) outline.lineTo(x * scale, y * scale);
    outline.closePath();
    context.fillStyle = "#0007";
    context.fill(outsideOf(context, outline), "evenodd");
    context.strokeStyle = "#fde047";
    context.lineWidth = 1.5 * unit;
    context.stroke(outline);
  }
  const { objects } = picture.scene;
  objects.forEach((object, index) => {
    const mask = pathOf(picture.masks[index], 1, scale);
    const isSelected = object.track === selected;
    const widthPx = Math.round((isSelected ? 4 : 2) * unit);
    context.fillStyle = isSelected ? "#fff" : colourOf(object);
    // Shifted copies, clipped to the mask's outside, outline the object and leave its colours alone.
    context.save();
    context.clip(outsideOf(context, mask), "evenodd");
    for (const [x, y] of [
      [1, 0],
      [-1, 0],
      [0, 1],
      [0, -1],
    ]) {
      context.setTransform(1, 0, 0, 1, x * widthPx, y * widthPx);
      context.fill(mask);
    }
    context.restore();
  });
  drawTags(context, objects, scale, unit);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Tracked[]} objects
 * @param {number} scale
 * @param {number} unit
 */
function drawTags(context, objects, scale, unit) {
  context.font = `600 ${13 * unit}px system-ui, sans-serif`;
  context.textBaseline = "middle";
  const [height, padding] = [22 * unit, 7 * unit];
  /** @type {DOMRect[]} */
  const placed = [];
  const boxes = objects.map((object) => new DOMRect(...object.bbox_px.map((px) => px * scale)));
  for (const [index, object] of objects.entries()) {
    const letters = [...titleOf(object)];
    const title = letters.length > 24 ? `${letters.slice(0, 23).join("")}…` : letters.join("");
    const text = object.confidence === null ? title : `${title} ${percent(object.confidence)}`;
    const { x, y, width: boxWidth, height: boxHeight } = boxes[index];
    const width = context.measureText(text).width + 2 * padding;
    const left = Math.max(0, Math.min(x + (boxWidth - width) / 2, context.canvas.width - width));
    const gap = 5 * unit;
    const places = [y - height - gap, y + boxHeight + gap, y - 2 * (height + gap)].map(
      (top) => new DOMRect(left, Math.max(0, Math.min(top, context.canvas.height - height)), width, height),
    );
    const free = places.filter((place) => !placed.some((other) => overlap(place, other)));
    const tag = free.find((place) => !boxes.some((box) => overlap(place, box))) ?? free[0] ?? places[0];
    placed.push(tag);
    context.beginPath();
    context.roundRect(tag.x, tag.y, width, height, 6 * unit);
    context.fillStyle = object.name === null ? "#292524" : colourOf(object);
    context.fill();
    context.fillStyle = object.name === null ? "#fff" : "#111";
    context.fillText(text, tag.x + padding, tag.y + height / 2 + unit);
  }
}

/**
 * @param {DOMRect} one
 * @param {DOMRect} other
 */
const overlap = (one, other) =>
  one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;
