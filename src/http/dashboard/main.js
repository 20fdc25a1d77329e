// The masthead, and which page is shown.

import { call } from "./api.js";
import { capturePage } from "./capture.js";
import { byId, fill, setText } from "./dom.js";
import { historyPage } from "./history.js";
import { libraryPage } from "./library.js";
import { livePage } from "./live.js";
import { lookalikesPage } from "./lookalikes.js";
import { notifyOfError } from "./notices.js";
import { objectPage } from "./object.js";
import { daemon, followDaemon, refresh } from "./poll.js";
import { reviewPage } from "./review.js";
import { signInPage } from "./sign-in.js";
import { stationsPage } from "./stations.js";
import { trashPage } from "./trash.js";
import { dotted } from "./words.js";

/**
 * A page's signal aborts when it is left.
 * @type {Map<string, (signal: AbortSignal, parameters: URLSearchParams) => import("./dom.js").Child[]>}
 */
const PAGES = new Map(
  Object.entries({
    "#/live": livePage,
    "#/capture": capturePage,
    "#/library": libraryPage,
    "#/library/object": objectPage,
    "#/library/lookalikes": lookalikesPage,
    "#/library/trash": trashPage,
    "#/review": reviewPage,
    "#/history": historyPage,
    "#/stations": stationsPage,
  }),
);

/** @type {{place: string | null, leaving: AbortController}} */
let shown = { place: null, leaving: new AbortController() };

function showPage() {
  const isSignedOut = daemon.state === "signed_out";
  const place = isSignedOut ? "sign-in" : location.hash;
  if (place === shown.place || (!isSignedOut && daemon.status === null)) return;
  shown.leaving.abort();
  document.querySelector("dialog")?.close();
  if (isSignedOut) fill(byId("notices"));
  shown = { place, leaving: new AbortController() };

  const [wanted, search] = place.split("?");
  const path = PAGES.has(wanted) ? wanted : "#/live";
  const page = isSignedOut ? signInPage : PAGES.get(path);
  const main = byId("page");
  fill(main, ...(page?.(shown.leaving.signal, new URLSearchParams(search)) ?? []));
  for (const tab of byId("pages").getElementsByTagName("a")) {
    tab.ariaCurrent = path.startsWith(tab.hash) ? "page" : null;
    if (tab.ariaCurrent) document.title = `${isSignedOut ? "Sign in" : tab.text} · whatsit`;
  }
  scrollTo(0, 0);
  (isSignedOut ? main.querySelector("input") : main)?.focus({ preventScroll: true });
}

/** @returns {[tone: string, text: string]} */
function health() {
  const { state, status } = daemon;
  if (state === "signed_out") return ["", ""];
  if (state !== "online" || status === null) return ["bad", "offline"];
  const { camera, library } = status;
  const isStreaming = camera.state === "streaming";
  const text = dotted(
    isStreaming ? `${status.frames_per_second.toFixed(0)} fps` : `camera ${camera.state}`,
    `${library.objects} taught`,
    library.state !== "ready" && (library.state === "failed" ? "learning failed" : library.state),
  );
  if (camera.state === "blind" || library.state === "failed") return ["bad", text];
  return [isStreaming ? "good" : "warn", text];
}

function showMasthead() {
  const [tone, text] = health();
  byId("health").className = `light ${tone}`;
  setText(byId("health"), text);
  document.body.classList.toggle("offline", daemon.state === "offline");
  byId("pages").hidden = daemon.state === "signed_out";
  byId("stations-link").hidden = !daemon.status?.fleet;
  byId("sign-out").hidden = daemon.state !== "online" || !daemon.status?.needs_token;
}

byId("sign-out").onclick = () => call("DELETE", "session").then(refresh, notifyOfError);
addEventListener("hashchange", showPage);
followDaemon(() => {
  showMasthead();
  showPage();
});
