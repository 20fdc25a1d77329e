// A real daemon with a folder of its own, and a Chromium tab that looks at it.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const PROGRAM = resolve(process.env.WHATSIT_BIN ?? join(ROOT, "target/debug/whatsit"));
const PATIENCE_MS = 60_000;

const { chromium } = createRequire(join(ROOT, ".ci/package.json"))("playwright-core");

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
assert.ok(executablePath, "these tests need `chromium` on PATH");
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(() => browser.close());

/** Waits until `read` gives `expected`. */
export async function eventually(read, expected) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

class Daemon {
  constructor(home, { source = "fixtures/desk", config = "", env = {}, flags = ["--no-model"] }) {
    Object.assign(this, { home, source, config, flags, data: join(home, "data") });
    this.options = { cwd: ROOT, env: { PATH: process.env.PATH, HOME: home, ...env } };
  }

  /** Teaches a folder of `fixtures` from the command line. */
  teach(fixture, name, category) {
    const call = ["teach", `fixtures/${fixture}`, "--name", name, ...(category ? ["--category", category] : [])];
    return promisify(execFile)(PROGRAM, [...call, "--data", this.data, "--no-model"], this.options);
  }

  /** After a `stop`, it comes back at the same address. */
  async start() {
    const config = join(this.home, "whatsit.toml");
    await writeFile(config, this.config);
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const call = ["serve", "--json", "--source", this.source, "--listen", listen, "--data", this.data];
    this.process = spawn(PROGRAM, [...call, "--config", config, ...this.flags], this.options);
    this.closed = once(this.process, "close");
    let log = "";
    this.process.stderr.on("data", (text) => (log += text));
    const [line] = await Promise.race([once(createInterface(this.process.stdout), "line"), this.closed]);
    assert.equal(typeof line, "string", `the daemon did not start: ${log}`);
    this.url = JSON.parse(line).url;
  }

  async stop() {
    this.process?.kill("SIGKILL");
    await Promise.all([this.closed, this.filming]);
  }

  /** Feeds the `push` source with a fixture's frame, as a camera would. Gives a function that shows the next frame. */
  film(fixture) {
    let frame = 0;
    const file = (path) => new Blob([readFileSync(join(ROOT, "fixtures", fixture, path))]);
    this.filming = (async () => {
      while (!this.process.killed) {
        const body = new FormData();
        for (const part of ["rgb", "depth"]) body.set(part, file(`${part}/${frame}.png`));
        body.set("camera", file("camera.json"));
        // The last one is cut off when the daemon stops.
        await fetch(new URL("api/v1/frames", this.url), { method: "POST", body }).catch(() => {});
        await sleep(40);
      }
    })();
    return () => frame++;
  }

  async call(route, method = "GET", body = undefined) {
    const response = await fetch(new URL(`api/v1/${route}`, this.url), { method, body: JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${route}: ${text}`);
    return text && JSON.parse(text);
  }

  /** Each object's `key`, by its name. */
  async library(key) {
    return Object.fromEntries((await this.call("objects")).objects.map((object) => [object.name, object[key]]));
  }

  /** The things on the table, from left to right. */
  async things() {
    return (await this.call("scene?after=now")).objects.sort((one, other) => one.bbox_px[0] - other.bbox_px[0]);
  }
}

/**
 * A test that fails on any console error, unless it matches `settings.expectedErrors`.
 * `settings.taught` lists the arguments of `Daemon.teach`.
 */
export function dashboardTest(name, settings, body) {
  test(name, { timeout: 4 * PATIENCE_MS }, async (t) => {
    const daemon = new Daemon(await mkdtemp(join(tmpdir(), "whatsit-browser-")), settings);
    const context = await browser.newContext({ viewport: { width: 1000, height: 800 }, timezoneId: "Asia/Tokyo" });
    t.after(async () => {
      await context.close();
      await daemon.stop();
      await rm(daemon.home, { recursive: true });
    });
    const errors = [];
    context.setDefaultTimeout(PATIENCE_MS);
    context.on("console", (line) => line.type() === "error" && errors.push(`${line.text()} ${line.location().url}`));
    context.on("weberror", (error) => errors.push(error.error().stack));
    context.on("dialog", (dialog) => {
      errors.push(`a script opened a dialog: ${dialog.message()}`);
      return dialog.dismiss();
    });

    for (const lesson of settings.taught ?? []) await daemon.teach(...lesson);
    await daemon.start();
    const page = await context.newPage();
    const open = (place, tab = page) => tab.goto(new URL(`#/${place}`, daemon.url).href);
    await body({ daemon, context, page, open });
    assert.deepEqual(
      errors.filter((error) => !settings.expectedErrors?.test(error)),
      [],
    );
  });
}

/** Two of the four things on the desk. */
export const taught = [
  ["blue-mug", "blue mug", "mug"],
  ["tea-box", "tea box", "box"],
];

export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
export const follow = (within, name) => within.getByRole("link", { name, exact: true }).click();
export const type = (within, label, text) => within.getByLabel(label, { exact: true }).fill(text);
export const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

/** The titles in the Live page's list, sorted. */
export const namesOnTable = async (page) => (await page.locator(".tracks strong").allTextContents()).sort();

/** Clicks a pixel of the camera's 640 × 480 frame. */
export async function clickPixel(page, [x, y]) {
  const stage = page.locator(".stage");
  const { width, height } = await stage.boundingBox();
  await stage.click({ position: { x: (x / 640) * width, y: (y / 480) * height } });
}

export const centreOf = ({ bbox_px: [x, y, width, height] }) => [x + width / 2, y + height / 2];
