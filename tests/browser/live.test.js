import assert from "node:assert/strict";

import { centreOf, clickPixel, dashboardTest, eventually, namesOnTable, press, see, type } from "./rig.js";

const UNKNOWN = ["unknown", "unknown", "unknown", "unknown"];

dashboardTest("a click and a name teach a thing, and more clicks correct and confirm it", {}, async (rig) => {
  const { daemon, page, open } = rig;
  await open("live");
  await eventually(() => namesOnTable(page), UNKNOWN);
  const [, mug] = await daemon.things();
  const namesFromLeft = async () => (await daemon.things()).map(({ name }) => name);
  const panel = page.getByRole("region", { name: "Selected object" });

  await clickPixel(page, centreOf(mug));
  await see(panel, "nothing has been taught yet");
  await page.keyboard.type("tea pot");
  await page.keyboard.press("Enter");
  await panel.waitFor({ state: "detached" });
  await eventually(() => namesOnTable(page), ["tea pot", "unknown", "unknown", "unknown"]);
  assert.deepEqual(await namesFromLeft(), [null, "tea pot", null, null]);

  await page.getByRole("button", { name: /^tea pot.*% sure/ }).press("Enter");
  await type(panel, "Name", "blue mug");
  await type(panel, "Category", "mug");
  await press(panel, "Correct");
  await panel.waitFor({ state: "detached" });
  await eventually(namesFromLeft, [null, "blue mug", null, null]);
  await eventually(async () => (await namesOnTable(page))[0], "blue mug");

  await clickPixel(page, centreOf(mug));
  await press(panel, "Yes, it is “blue mug”");
  await panel.waitFor({ state: "detached" });
  assert.deepEqual(await daemon.library("category"), { "blue mug": "mug" });

  await clickPixel(page, centreOf((await daemon.things())[3]));
  await see(panel, "like nothing that was taught");
  await press(panel, "It is blue mug");
  await eventually(namesFromLeft, [null, "blue mug", null, "blue mug"]);
});

dashboardTest("the workspace is drawn by pointer or keyboard, and the background hides the rest", {}, async (rig) => {
  const { daemon, page, open } = rig;
  await open("live");
  await eventually(() => namesOnTable(page), UNKNOWN);

  await press(page, "Draw the workspace");
  for (const corner of [
    [100, 150],
    [335, 150],
    [335, 350],
    [100, 350],
  ])
    await clickPixel(page, corner);
  await press(page, "Save workspace");
  await eventually(() => namesOnTable(page), UNKNOWN.slice(2));
  await press(page, "Forget the workspace");
  await eventually(() => namesOnTable(page), UNKNOWN);

  await page.getByRole("button", { name: "Draw the workspace" }).press("Enter");
  // From the middle, in steps of 20 pixels.
  const sides = [
    ["ArrowUp", 3],
    ["ArrowLeft", 4],
    ["ArrowDown", 6],
    ["ArrowRight", 4],
  ];
  for (const [arrow, steps] of sides) {
    for (let step = 0; step < steps; step++) await page.keyboard.press(arrow);
    await page.keyboard.press("Space");
  }
  for (const key of ["Space", "Backspace", "Enter"]) await page.keyboard.press(key);
  await eventually(() => daemon.call("workspace"), {
    corners_px: [
      [320, 180],
      [240, 180],
      [240, 300],
      [320, 300],
    ],
  });
  await eventually(() => namesOnTable(page), ["unknown"]);

  await press(page, "Treat all this as background");
  await see(page, "Nothing is in the workspace");
  await press(page, "Forget the background");
  await eventually(() => namesOnTable(page), ["unknown"]);
});

dashboardTest("the picture shows colour, depth and the table's plane", {}, async ({ page, open }) => {
  await open("live");
  await eventually(() => namesOnTable(page), UNKNOWN);
  const tableColour = () =>
    page
      .locator("canvas")
      .evaluate((canvas) => [
        ...canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height * 0.7, 1, 1).data,
      ]);
  const colour = await tableColour();
  const hasChanged = async () => (await tableColour()).some((value, at) => Math.abs(value - colour[at]) > 25);

  await page.getByLabel("Depth").check();
  await eventually(hasChanged, true);
  await page.getByLabel("Colour").check();
  await eventually(hasChanged, false);
  await page.getByLabel("Table plane").check();
  await eventually(hasChanged, true);
});

dashboardTest("the page says when no surface is found", { source: "push" }, async ({ daemon, page, open }) => {
  const camera = { fx: 570, fy: 570, cx: 319.5, cy: 239.5, depth_unit_m: 0.001, width: 640, height: 480 };
  const body = new FormData();
  body.set("rgb", new Blob([new Uint8Array(640 * 480 * 3)]));
  body.set("depth", new Blob([new Uint16Array(640 * 480)]));
  body.set("camera", JSON.stringify(camera));
  const push = async () =>
    (await fetch(new URL("api/v1/frames?wait=true", daemon.url), { method: "POST", body })).json();
  await eventually(async () => (await push()).surface_found, false);
  await open("live");
  await see(page, "No surface was found");
});
