import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { after } from "node:test";

import { dashboardTest, eventually, follow, press, see, taught, type } from "./rig.js";

const tiles = (page) => page.locator(".tile strong").allTextContents();
const openTile = (page, name) => page.locator(".tile", { hasText: name }).first().click();

dashboardTest("a removed view or object comes back by undo, or from the trash", { taught }, async (rig) => {
  const { daemon, page, open } = rig;
  const before = await daemon.library("views");
  const views = page.getByRole("button", { name: "Remove this view" });
  await open("library");
  await openTile(page, "blue mug");
  await eventually(() => views.count(), before["blue mug"]);

  await views.first().click();
  await eventually(() => views.count(), before["blue mug"] - 1);
  await press(page, "Undo");
  await eventually(() => views.count(), before["blue mug"]);

  await press(page, "Remove");
  await eventually(() => tiles(page), ["tea box"]);
  await page.keyboard.press("Control+z");
  await eventually(() => tiles(page), ["tea box", "blue mug"]);

  await openTile(page, "tea box");
  await press(page, "Remove");
  await follow(page, "Trash");
  await press(page, "Restore tea box");
  await see(page, "The trash is empty");
  assert.deepEqual(await daemon.library("views"), before);
});

const withTwin = { taught: [...taught, ["blue-mug", "twin"]] };

dashboardTest("look-alikes are listed, and can be renamed and merged", withTwin, async ({ daemon, page, open }) => {
  await open("library/lookalikes");
  await see(page, "Compared 3 of 3 objects");
  assert.deepEqual(await tiles(page), ["blue mug", "twin"]);

  await openTile(page, "twin");
  await see(page, /^(Yes|No)\. /);
  await type(page, "Name", "second mug");
  await type(page, "Category", "cup");
  await press(page, "Save");
  await page.getByRole("heading", { name: "second mug" }).waitFor();
  assert.deepEqual(await daemon.library("category"), { "blue mug": "mug", "second mug": "cup", "tea box": "box" });

  await press(page, "Merge…");
  await type(page, "Merge into", "blue");
  await press(page, "Merge");
  await see(page, "No other object has that name");
  await type(page, "Merge into", "blue mug");
  await press(page, "Merge");
  await page.getByRole("heading", { name: "blue mug" }).waitFor();
  await follow(page, "← Library");
  await eventually(() => tiles(page), ["tea box", "blue mug"]);
  await type(page, "Search", "MUG");
  await eventually(() => tiles(page), ["blue mug"]);
});

dashboardTest("a library that does not fit on one page is walked through", { taught }, async ({ page, open }) => {
  await page.route(/objects\?.*limit=/, (route) =>
    route.continue({
      url: route
        .request()
        .url()
        .replace(/limit=\d+/, "limit=1"),
    }),
  );
  await open("library");
  await eventually(() => tiles(page), ["tea box"]);
  await press(page, "Next");
  await eventually(() => tiles(page), ["blue mug"]);
  assert.ok(await page.getByRole("button", { name: "Next" }).isDisabled());
  await press(page, "Previous");
  await eventually(() => tiles(page), ["tea box"]);
});

const withBadPack = { taught, expectedErrors: /status of 4\d\d .*objects\/import/ };

dashboardTest("packs go out with or without views, and come back in", withBadPack, async ({ daemon, page, open }) => {
  const before = await daemon.library("views");
  async function exportPack(search, withViews) {
    await type(page, "Search", search);
    await eventually(() => tiles(page), [search]);
    await press(page, "Export…");
    await page.getByLabel("With the views").setChecked(withViews);
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Export")]);
    const path = join(daemon.home, download.suggestedFilename());
    await download.saveAs(path);
    await page.getByRole("dialog").waitFor({ state: "detached" });
    assert.match(path, /\.safetensors$/);
    return path;
  }
  await open("library");
  const packs = [await exportPack("blue mug", true), await exportPack("tea box", false)];
  for (const id of Object.values(await daemon.library("id"))) await daemon.call(`objects/${id}`, "DELETE");
  await type(page, "Search", "");
  await see(page, "Nothing has been taught yet");

  const bad = join(daemon.home, "bad.safetensors");
  await writeFile(bad, "no pack");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, "Import…")]);
  await chooser.setFiles([bad, ...packs]);
  await see(page, "Import: 2 added");
  await see(page, "bad.safetensors was not imported");
  await see(page, `${before["tea box"]} views elsewhere`);
  assert.deepEqual(await daemon.library("views"), { ...before, "tea box": 0 });
});

// It refuses the first download, and trickles the second for ever.
let downloads = 0;
const mirror = createServer((_, response) => {
  if (++downloads === 1) return response.writeHead(404).end();
  const trickle = setInterval(() => response.write(Buffer.alloc(65536)), 50);
  response.on("close", () => clearInterval(trickle));
}).listen(0, "127.0.0.1");
await once(mirror, "listening");
after(() => mirror.close());
const withMirror = { flags: [], env: { HF_ENDPOINT: `http://127.0.0.1:${mirror.address().port}` } };

dashboardTest(
  "fetching the model shows its failure and its progress, and can be cancelled",
  withMirror,
  async (rig) => {
    const { page, open } = rig;
    await open("library");
    await press(page, "Fetch the model");
    await see(page, /The download did not finish.*404/);
    await press(page, "Fetch the model");
    await eventually(() => page.getByLabel("Downloaded").evaluate((bar) => bar.value > 0), true);
    await press(page, "Cancel the download");
    await see(page, "It is not installed");
  },
);
