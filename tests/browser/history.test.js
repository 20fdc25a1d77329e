import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";

import {
  centreOf,
  clickPixel,
  dashboardTest,
  eventually,
  follow,
  namesOnTable,
  press,
  see,
  taught,
  type,
} from "./rig.js";

const AWKWARD_NAMES = ["<img src=x onerror=alert(1)>", "../../x", "=1+1", "Müsli 碗"];

const namesInHistory = async (page) => [...new Set(await page.locator("td strong").allTextContents())].sort();

/** The CSV's rows without its head. No cell here holds a comma. */
async function exportCsv(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), follow(page, "Export CSV")]);
  const lines = (await readFile(await download.path(), "utf8")).trimEnd().split("\n");
  return lines.slice(1).map((line) => line.split(","));
}

dashboardTest("one name teaches a group of the review queue, and another is dismissed", { taught }, async (rig) => {
  const { daemon, page, open } = rig;
  const groups = page.getByRole("list", { name: "Groups" }).locator("> li");
  const waiting = async () => (await daemon.call("review")).groups;
  await open("review");
  await eventually(async () => (await waiting()).length >= 2, true);
  const before = await waiting();
  await eventually(() => groups.count(), before.length);

  await type(groups.first(), "Name", "newcomer");
  await press(groups.first(), "Teach");
  await see(page, "Taught “newcomer”");
  await eventually(async () => (await daemon.things()).filter(({ name }) => name === "newcomer").length, 1);
  await eventually(() => groups.count(), before.length - 1);

  await press(groups.first(), "Dismiss…");
  await press(page.getByRole("dialog"), "Dismiss");
  await eventually(() => groups.count(), before.length - 2);
  // The thing is still in view, and is looked at again every 1.5 s.
  await page.waitForTimeout(3500);
  assert.equal((await waiting()).length, before.length - 2);
  assert.deepEqual(Object.keys(await daemon.library("id")), ["blue mug", "newcomer", "tea box"]);
});

dashboardTest("awkward names stay text in the page, on disk and in the CSV", {}, async ({ daemon, page, open }) => {
  const sorted = AWKWARD_NAMES.toSorted();
  await open("live");
  await eventually(async () => (await namesOnTable(page)).length, 4);
  for (const [index, thing] of (await daemon.things()).entries()) {
    await clickPixel(page, centreOf(thing));
    await type(page, "Name", AWKWARD_NAMES[index]);
    await type(page, "Category", AWKWARD_NAMES[index]);
    await page.keyboard.press("Enter");
    await see(page, `Taught “${AWKWARD_NAMES[index]}”`);
  }
  await eventually(() => namesOnTable(page), sorted);

  await follow(page, "Library");
  await eventually(async () => (await page.locator(".tile strong").allTextContents()).sort(), sorted);
  const ids = await daemon.library("id");
  for (const name of AWKWARD_NAMES) {
    await open(`library/object?id=${ids[name]}`);
    await eventually(() => page.getByRole("heading", { level: 1 }).textContent(), name);
    const stored = JSON.parse(await readFile(join(daemon.data, "objects", ids[name], "object.json"), "utf8"));
    assert.deepEqual([stored.name, stored.category], [name, name]);
  }

  await follow(page, "History");
  await eventually(() => namesInHistory(page), sorted);
  const inCsv = new Set((await exportCsv(page)).map((row) => row[2]).filter(Boolean));
  assert.deepEqual(inCsv, new Set(AWKWARD_NAMES.with(2, "'=1+1")));
});

dashboardTest(
  "the history and its CSV are filtered by object and by local time",
  { taught },
  async ({ page, open }) => {
    await open("history");
    await eventually(() => namesInHistory(page), ["blue mug", "tea box"]);
    await type(page, "Object", "tea box");
    await eventually(() => namesInHistory(page), ["tea box"]);
    assert.deepEqual(new Set((await exportCsv(page)).map((row) => row[2])), new Set(["tea box"]));

    // The browser is in Tokyo, nine hours ahead.
    const localTimeIn = (hours) => new Date(Date.now() + (9 + hours) * 3_600_000).toISOString().slice(0, 16);
    await type(page, "From", localTimeIn(1));
    await see(page, "Nothing matches");
    assert.deepEqual(await exportCsv(page), []);
    await type(page, "From", localTimeIn(-1));
    await eventually(() => namesInHistory(page), ["tea box"]);
    await type(page, "Until", localTimeIn(-0.5));
    await see(page, "Nothing matches");
  },
);
