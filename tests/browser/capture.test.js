import assert from "node:assert/strict";

import { dashboardTest, eventually, follow, press, see, type } from "./rig.js";

const MOTOR = { source: "sim", config: "[turntable]\nkind = 'sim'\ndegrees_per_second = 720" };
const BY_HAND = { source: "push", config: "[turntable]\nkind = 'manual'" };

async function startCapture(page, name, views) {
  await see(page, "Ready, if the outline");
  await type(page, "Name", name);
  await type(page, "Views in one turn", String(views));
  await press(page, "Start capture");
}

dashboardTest("a capture goes from the preview to a taught object and the next pass", MOTOR, async (rig) => {
  const { daemon, page, open } = rig;
  await open("capture");
  await page.getByAltText("The object with its mask outlined").waitFor();
  await press(page, "Turn 90° anticlockwise");
  await see(page, "idle · at 90°");
  await page.locator("[aria-disabled]").waitFor({ state: "detached" });

  await startCapture(page, "my thing", 6);
  await see(page, "Done: 6 views taught");
  assert.deepEqual(await daemon.library("views"), { "my thing": 6 });
  assert.equal(await page.locator(".ring .covered").count(), 6);
  const pictures = page.getByRole("list", { name: "Views" }).getByRole("img");
  await eventually(() => pictures.evaluateAll((all) => all.filter((image) => image.naturalWidth > 0).length), 6);

  const heights = page.getByRole("list", { name: "Heights of the camera" }).getByRole("listitem");
  assert.deepEqual(await heights.allTextContents(), ["30° to do", "45° done", "60° to do"]);
  await see(page, /The camera is at 4\d°\. (Raise it to 60°|Lower it to 30°)/);
  await press(page, "Lay it on another side");
  assert.equal(await page.getByLabel("Side that it rests on").inputValue(), "side 2");
  await follow(page, "See it in the library");
  await page.getByRole("heading", { name: "my thing" }).waitFor();
});

const taken = (page) => page.getByRole("progressbar", { name: "Views taken" }).textContent();

dashboardTest("a manual platter waits for the hand, and a stopped capture can go on", BY_HAND, async (rig) => {
  const { daemon, page, open } = rig;
  const turn = daemon.film("blue-mug");
  const askedToTurn = () => page.getByRole("button", { name: "I have turned it", disabled: false }).waitFor();
  await open("capture");
  await startCapture(page, "my thing", 12);
  await askedToTurn();
  assert.equal(await taken(page), "1 / 12");
  await see(page, /30°/);
  turn();
  await page.keyboard.press("Enter");
  await eventually(() => taken(page), "2 / 12");

  await press(page, "Stop");
  await see(page, "Stopped. Its views are kept");
  assert.deepEqual(await daemon.library("views"), {});
  await press(page, "Resume");
  await askedToTurn();
  await press(page, "Stop");
  await press(page, "Teach these views");
  await see(page, "Done: 2 views taught");
  assert.deepEqual(await daemon.library("views"), { "my thing": 2 });
});

dashboardTest("without a turntable, poses are shown until the user finishes", { source: "push" }, async (rig) => {
  const { daemon, page, open } = rig;
  const showAnotherPose = daemon.film("tea-box");
  await open("capture");
  await startCapture(page, "my thing", 36);
  await see(page, "Show another pose");
  showAnotherPose();
  await eventually(() => taken(page), "2 / 36");
  await press(page, "Finish now");
  await see(page, "Done: 2 views taught");
  assert.deepEqual(await daemon.library("views"), { "my thing": 2 });
});
