import assert from "node:assert/strict";

import { dashboardTest, eventually, follow, namesOnTable, press, see, type } from "./rig.js";

const TOKEN = "a-token-for-this-test";

const thingsListed = async (page) => (await namesOnTable(page)).length;

const guarded = { env: { WHATSIT_TOKEN: TOKEN }, expectedErrors: /status of 401/ };

dashboardTest("the token signs a browser in, and no script can read its cookie", guarded, async (rig) => {
  const { context, page, open } = rig;
  await open("live");
  await type(page, "Token", "not-the-right-token");
  await press(page, "Sign in");
  await see(page, "That is not the daemon's token");
  await type(page, "Token", TOKEN);
  await press(page, "Sign in");
  await eventually(() => thingsListed(page), 4);
  assert.equal((await context.cookies()).length, 1);
  assert.equal(await page.evaluate("document.cookie"), "");

  await page.reload();
  await press(page, "Sign out");
  await page.getByLabel("Token").waitFor();
  assert.deepEqual(await context.cookies(), []);
});

dashboardTest("eight tabs follow the table at once", {}, async ({ daemon, context, page, open }) => {
  const tabs = [page, ...(await Promise.all(Array.from({ length: 7 }, () => context.newPage())))];
  await Promise.all(tabs.map((tab) => open("live", tab)));
  for (const tab of tabs) await eventually(() => thingsListed(tab), 4);
  await daemon.teach("blue-mug", "blue mug");
  for (const tab of tabs) await eventually(async () => (await namesOnTable(tab))[0], "blue mug");
});

dashboardTest("the page finds a daemon that has come back", { expectedErrors: /net::ERR_/ }, async (rig) => {
  const { daemon, page, open } = rig;
  await open("live");
  await eventually(() => thingsListed(page), 4);
  await daemon.stop();
  await see(page, "The daemon does not answer. Trying again");
  await daemon.teach("blue-mug", "blue mug");
  await daemon.start();
  await eventually(async () => (await namesOnTable(page))[0], "blue mug");
  await page.locator("#trouble").waitFor({ state: "hidden" });
});

dashboardTest("with no camera and no library, every page says what to do", { source: "push" }, async (rig) => {
  const { page, open } = rig;
  await open("live");
  await see(page, /Waiting for the camera|The camera is blind/);
  const advice = {
    Capture: "There is no turntable",
    Library: "Nothing has been taught yet",
    Review: "Nothing waits for a name",
    History: "Nothing has been seen yet",
  };
  for (const [name, text] of Object.entries(advice)) {
    await follow(page, name);
    await see(page, text);
  }
  assert.deepEqual(await page.getByRole("navigation").getByRole("link").allTextContents(), [
    "Live",
    ...Object.keys(advice),
  ]);
});
