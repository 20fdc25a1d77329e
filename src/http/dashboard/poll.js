// Keeping the page up to date. A browser has six connections for all its tabs, so the page asks again and again and
// holds none open. A hidden tab asks for nothing.

import { ApiError, get } from "./api.js";
import { byId, setText } from "./dom.js";
import { errorInWords } from "./words.js";

/** @import {Status} from "./types.js" */

const STATUS_MS = 1000;
const RETRY_MS = 2000;
const PATIENCE_MS = 15000;

const changes = new EventTarget();

/** @type {{state: "connecting" | "online" | "offline" | "signed_out", status: Status | null}} */
export const daemon = { state: "connecting", status: null };

/** What has failed, for each poll that is failing now. @type {Map<object, string>} */
const troubles = new Map();

/** Makes every poll ask now. */
export const refresh = () => void changes.dispatchEvent(new Event("refresh"));

export const canSee = () => daemon.status?.camera.state === "streaming";

/**
 * Calls `show` with the present status, and with each later one.
 * @param {AbortSignal | undefined} signal
 * @param {(status: Status) => void} show
 */
export function watchStatus(signal, show) {
  const tell = () => daemon.status && show(daemon.status);
  changes.addEventListener("status", tell, { signal });
  tell();
}

/**
 * Runs `step` every `periodMs`, and soon after each `refresh`, until `signal` aborts.
 * @param {AbortSignal} signal
 * @param {number} periodMs
 * @param {() => Promise<number | void>} step It may return another period for this once.
 */
async function repeat(signal, periodMs, step) {
  let wake = () => {};
  for (const [target, kind] of /** @type {const} */ ([
    [changes, "refresh"],
    [document, "visibilitychange"],
  ])) {
    target.addEventListener(kind, () => wake(), { signal });
  }
  signal.addEventListener("abort", () => wake());
  while (!signal.aborted) {
    // A refresh that comes during the step must not be lost.
    const woken = new Promise((resolve) => (wake = () => resolve(null)));
    const started = performance.now();
    const waitMs = document.hidden ? Infinity : ((await step()) ?? periodMs);
    const timer = waitMs < Infinity ? setTimeout(wake, waitMs - (performance.now() - started)) : undefined;
    await woken;
    clearTimeout(timer);
  }
}

/**
 * Keeps a part of the page up to date while the daemon is there. A failure is shown and tried again.
 * @param {AbortSignal} signal
 * @param {number} periodMs With `Infinity`, it runs only at first and on a `refresh`.
 * @param {() => Promise<number | void>} load It may return another period for this once.
 */
export async function poll(signal, periodMs, load) {
  await repeat(signal, periodMs, async () => {
    if (daemon.state !== "online") return Infinity;
    try {
      const waitMs = await load();
      setTrouble(load, null);
      return waitMs;
    } catch (error) {
      if (!signal.aborted) setTrouble(load, errorInWords(error));
      return RETRY_MS;
    }
  });
  setTrouble(load, null);
}

/**
 * @param {object} source
 * @param {string | null} trouble
 */
function setTrouble(source, trouble) {
  if (trouble === null) troubles.delete(source);
  else troubles.set(source, trouble);
  setText(byId("trouble"), troubles.get(daemon) ?? [...troubles.values()][0] ?? "");
}

/** @param {() => void} onAnswer Called after each attempt, once `daemon` is up to date. */
export function followDaemon(onAnswer) {
  repeat(new AbortController().signal, STATUS_MS, async () => {
    const before = daemon.state;
    try {
      daemon.status = await get("status", {}, AbortSignal.timeout(PATIENCE_MS));
      daemon.state = "online";
      setTrouble(daemon, null);
    } catch (error) {
      const needsToken = error instanceof ApiError && error.status === 401;
      daemon.state = needsToken ? "signed_out" : "offline";
      setTrouble(daemon, needsToken ? null : `${errorInWords(error)} Trying again…`);
    }
    // Before a new page starts its polls, which would otherwise ask twice.
    if (daemon.state === "online" && before !== "online") refresh();
    onAnswer();
    if (daemon.state === "online") changes.dispatchEvent(new Event("status"));
    return daemon.state === "signed_out" ? Infinity : STATUS_MS;
  });
}
