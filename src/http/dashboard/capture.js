// The Capture page: setting a pass up, watching it, and what to do after it.

import { get, post } from "./api.js";
import { outcomeCard } from "./capture-outcome.js";
import { previewCard } from "./capture-preview.js";
import { progressCard } from "./capture-progress.js";
import { setupCard, unfinishedList } from "./capture-setup.js";
import { fill, heading, html } from "./dom.js";
import { jogCard } from "./jog.js";
import { poll } from "./poll.js";
import { stage } from "./stage.js";

/** @import {Capture, CaptureRequest, Unfinished} from "./types.js" */

const RUNNING_MS = 250;
const IDLE_MS = 1500;

/** The capture whose end this tab has yet to show. It outlasts a visit to another page. @type {string | null} */
let awaited = null;

/**
 * @param {AbortSignal} signal
 * @param {URLSearchParams} parameters
 */
export function capturePage(signal, parameters) {
  /** @type {ReturnType<typeof progressCard> | null} */
  let progress = null;
  /** @type {ReturnType<typeof outcomeCard> | null} */
  let outcome = null;

  /** @param {CaptureRequest} request */
  async function start(request) {
    awaited = (await post("captures", request)).id;
  }

  const setup = setupCard(signal, start);
  setup.fields.write({ name: parameters.get("name") ?? "", category: parameters.get("category") });
  const unfinished = unfinishedList(start);
  const preview = previewCard(signal, (elevationDeg) => outcome?.showElevation(elevationDeg));
  const jog = jogCard(signal);
  const [report, next] = [html("div", "slot"), html("div", "slot")];
  const preparing = [html("div", "stack", unfinished.element, preview, setup.element), html("div", "slot", jog)];

  function startAfresh() {
    progress = outcome = null;
    fill(report);
    fill(next);
    setup.reset();
  }

  poll(signal, IDLE_MS, async () => {
    /** @type {{captures: Capture[], unfinished: Unfinished[]}} */
    const reply = await get("captures", { limit: 1 });
    if (signal.aborted) return;
    const latest = reply.captures.at(0);
    const isRunning = latest?.state === "running" || latest?.state === "paused";
    unfinished.show(reply.unfinished);
    for (const part of preparing) part.hidden = isRunning;

    if (latest && (isRunning || latest.id === awaited)) {
      if (progress?.id !== latest.id) {
        progress = progressCard(latest);
        fill(report, progress.element);
        progress.element.focus();
      }
      progress.update(latest);
      awaited = isRunning ? latest.id : null;
      outcome = latest.state === "done" ? outcomeCard(latest, { ...setup, startAfresh }) : null;
      fill(next, outcome?.element);
      if (outcome && latest.object) setup.fields.write(latest.object);
    } else if (progress?.isRunning()) {
      // The daemon has started again, and knows it only as an unfinished capture.
      progress = null;
      fill(report);
    }
    return isRunning ? RUNNING_MS : IDLE_MS;
  });

  const [steps, turntable] = preparing;
  return [
    heading("Capture", html("p", "quiet", "One turn on the platter teaches an object from every side.")),
    html(
      "div",
      "halves",
      html("div", "stack", report, next, steps),
      html("div", "stack sticky", stage(signal).element, turntable),
    ),
  ];
}
