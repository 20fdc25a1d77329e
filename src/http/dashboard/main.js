// The live picture with masks and names. It polls, so that no tab holds a connection open.

/**
 * @typedef {object} Tracked
 * @property {number} track
 * @property {string | null} name
 * @property {string | null} category
 * @property {number | null} confidence
 * @property {string | null} reason
 * @property {[number, number, number, number]} bbox_px
 * @property {[number, number, number]} size_m
 *
 * @typedef {object} Picture
 * @property {[number, number]} size_px
 * @property {string} jpeg
 * @property {[number, number, number][][]} masks
 * @property {boolean} has_table
 * @property {{frame: number, objects: Tracked[]}} scene
 *
 * @typedef {object} Status
 * @property {number} frames_per_second
 * @property {boolean} has_background
 * @property {{source: string}} camera
 * @property {{objects: number, state: string}} library
 * @property {{hint: string | null}} model
 */

const FRAME_MS = 66;
const CANVAS_WIDTH = 1280;

/** @type {Record<string, string>} */
const REASONS = {
  empty_library: "nothing has been taught yet",
  too_small: "too small to tell",
  cut_off: "cut off by the frame",
  stranger: "like nothing that was taught",
  ambiguous: "two candidates are too close",
};

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * @param {string} route
 * @param {string} [method]
 */
async function call(route, method) {
  const response = await fetch(`api/v1/${route}`, { method }).catch(() => {
    throw new Error("the daemon does not answer; trying again…");
  });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

/** @param {Tracked} object */
const colourOf = (object) => (object.name === null ? "#b8b5b2" : `hsl(${(object.track * 137.5) % 360} 85% 68%)`);

/** @param {Tracked} object */
const titleOf = (object) => object.name ?? (object.category === null ? "unknown" : `unknown ${object.category}`);

/** @param {Picture} picture */
async function draw(picture) {
  const image = new Image();
  image.src = `data:image/jpeg;base64,${picture.jpeg}`;
  await image.decode();
  const canvas = /** @type {HTMLCanvasElement} */ (element("picture"));
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const scale = CANVAS_WIDTH / picture.size_px[0];
  canvas.height = picture.size_px[1] * scale;
  context.drawImage(image, 0, 0, canvas.width, canvas.height);

  picture.scene.objects.forEach((object, index) => {
    const mask = new Path2D();
    for (const [x, y, length] of picture.masks[index]) mask.rect(x * scale, y * scale, length * scale, scale);
    context.fillStyle = colourOf(object);
    // The mask's shadow, clipped to its outside, outlines the object and leaves its colours alone.
    const outside = new Path2D(mask);
    outside.rect(0, 0, canvas.width, canvas.height);
    context.save();
    context.clip(outside, "evenodd");
    context.shadowColor = colourOf(object);
    context.shadowBlur = 8;
    for (let pass = 0; pass < 3; pass++) context.fill(mask);
    context.restore();
    context.globalAlpha = 0.15;
    context.fill(mask);
    context.globalAlpha = 1;
  });
  context.font = "600 22px system-ui, sans-serif";
  for (const object of picture.scene.objects) {
    const [x, y, width] = object.bbox_px.map((px) => px * scale);
    const tagWidth = Math.min(context.measureText(titleOf(object)).width, 400) + 20;
    const left = Math.max(0, Math.min(x + (width - tagWidth) / 2, canvas.width - tagWidth));
    const top = Math.max(0, y - 38);
    context.beginPath();
    context.roundRect(left, top, tagWidth, 32, 8);
    context.fillStyle = colourOf(object);
    context.fill();
    context.fillStyle = "#111";
    context.fillText(titleOf(object), left + 10, top + 23, 400);
  }
}

/** @param {Tracked} object */
function card(object) {
  const title = document.createElement("strong");
  title.textContent = titleOf(object);
  const details = document.createElement("span");
  details.textContent = [
    object.reason === null ? object.category : REASONS[object.reason],
    object.confidence === null ? null : `${Math.floor(100 * object.confidence)}% sure`,
    `${Math.round(100 * object.size_m[0])} cm`,
  ]
    .filter((part) => part !== null)
    .join(" · ");
  const item = document.createElement("li");
  item.style.setProperty("--track", colourOf(object));
  item.append(title, details);
  return item;
}

/** @param {Picture} picture */
function adviceFor({ has_table, scene }) {
  if (!has_table) return "No table is in view. Aim the camera down at one, from 0.5 to 1.5 m away.";
  if (scene.objects.length === 0) return "Nothing is on the table.";
  return scene.objects[0].reason === "empty_library" ? "Run `whatsit teach` to teach an object." : "";
}

async function followPicture() {
  let frame = 0;
  for (;;) {
    const pause = sleep(FRAME_MS);
    try {
      /** @type {Picture} */
      const picture = await (await call(`picture?not_frame=${frame}`)).json();
      frame = picture.scene.frame;
      await draw(picture);
      element("objects").replaceChildren(...picture.scene.objects.map(card));
      element("advice").textContent = adviceFor(picture);
      element("notice").textContent = "";
    } catch (error) {
      element("notice").textContent = /** @type {Error} */ (error).message;
      element("objects").replaceChildren();
      await sleep(1000);
    }
    await pause;
    // A hidden tab gets no animation frames, and so asks for no pictures.
    await new Promise(requestAnimationFrame);
  }
}

async function showStatus() {
  /** @type {Status} */
  const status = await (await call("status")).json();
  const taught = `${status.library.objects} taught${status.library.state === "learning" ? ", learning" : ""}`;
  element("status").textContent = `${status.camera.source} · ${status.frames_per_second.toFixed(0)} fps · ${taught}`;
  element("hint").textContent = status.model.hint === null ? "" : `DINOv2 is not installed. ${status.model.hint}.`;
  const button = element("background");
  button.textContent = status.has_background ? "Forget the background" : "Treat all this as background";
  button.onclick = () =>
    call("background", status.has_background ? "DELETE" : "PUT").then(showStatus, (error) => alert(error.message));
}

async function followStatus() {
  for (;;) {
    await showStatus().catch(() => (element("status").textContent = "offline"));
    await sleep(1000);
  }
}

followPicture();
followStatus();
