// Objects to files, and back.

import { ask } from "./actions.js";
import { call, post } from "./api.js";
import { choice, html } from "./dom.js";
import { notify } from "./notices.js";
import { refresh } from "./poll.js";
import { count, errorInWords } from "./words.js";

/** @import {Taught} from "./types.js" */

/** Chromium drops downloads that come faster than ten a second. */
const BETWEEN_DOWNLOADS_MS = 150;
const DOWNLOAD_KEPT_MS = 60000;

/** @param {Response} response */
async function save(response) {
  const download = /filename="(.+)"/.exec(response.headers.get("Content-Disposition") ?? "")?.[1];
  const href = URL.createObjectURL(await response.blob());
  html("a", { href, download: download ?? "object.safetensors" }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_KEPT_MS);
}

/** @param {Taught[]} objects */
export function askToExport(objects) {
  const views = html("input", { type: "checkbox", checked: true });
  const progress = html("progress", { max: objects.length, value: 0, hidden: true, ariaLabel: "Exported" });
  const fields = [
    html("p", {}, "Each object becomes one .safetensors file, which another station can import."),
    choice("With the views", views),
    html("p", "quiet", "Without them the file is small and holds no picture, but the object cannot be learned anew."),
    progress,
  ];
  const what = objects.length === 1 ? `“${objects[0].name}”` : count(objects.length, "object");
  ask(`Export ${what}`, fields, "Export", async (closed) => {
    progress.hidden = false;
    for (const [index, { id }] of objects.entries()) {
      await save(await call("GET", `objects/${id}/pack`, { query: { views: views.checked }, signal: closed }));
      progress.value = index + 1;
      await new Promise((resolve) => setTimeout(resolve, BETWEEN_DOWNLOADS_MS));
    }
  });
}

/**
 * A bad file does not keep the others out.
 * @param {File[]} files
 */
async function importPacks(files) {
  /** @type {Record<string, number>} */
  const outcomes = {};
  const failures = [];
  const waiting = [];
  for (const file of files) {
    try {
      const { outcome, name, needs_views } = await post("objects/import", file);
      if (needs_views) waiting.push(`“${name}” is kept, but cannot be recognised by its pack until its views come.`);
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    } catch (error) {
      failures.push(`${file.name} was not imported. ${errorInWords(error)}`);
    }
    refresh();
  }
  const tally = Object.entries(outcomes).map(
    ([outcome, number]) => `${number} ${outcome === "renamed" ? "added under another name" : outcome}`,
  );
  if (tally.length > 0) notify(`Import: ${tally.join(", ")}.`);
  if (waiting.length > 0) notify(waiting.join("\n"), { isBad: true });
  if (failures.length > 0) notify(failures.join("\n"), { isBad: true });
}

export function importButton() {
  const files = html("input", { type: "file", accept: ".safetensors", multiple: true });
  const open = html("button", { onclick: () => open.ariaDisabled ?? files.click() }, "Import…");
  files.onchange = async () => {
    open.ariaDisabled = "true";
    await importPacks([...(files.files ?? [])]);
    open.ariaDisabled = null;
    files.value = "";
  };
  return open;
}
