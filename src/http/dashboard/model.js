// The state of the DINOv2 model, and the button that fetches it.

import { button } from "./actions.js";
import { post } from "./api.js";
import { html, setText } from "./dom.js";
import { watchStatus } from "./poll.js";

/** @type {Record<string, string>} */
const STATES = {
  not_installed: "It is not installed. It makes categories and look-alikes surer, and is an 88 MB download.",
  fetching: "The daemon is downloading it…",
  loading: "It is installed, and the library is being learned with it…",
  in_use: "It is in use.",
  off: "It is turned off, by --no-model, by the config or by the choice of method.",
};

/** @param {AbortSignal} signal */
export function modelCard(signal) {
  const [state, problem] = [html("p", { className: "quiet", role: "status" }), html("p", "note bad")];
  const progress = html("progress", { ariaLabel: "Downloaded" });
  const start = button("Fetch the model", () => post("model/fetch"));
  const cancel = button("Cancel the download", () => post("model/cancel"));
  watchStatus(signal, ({ model }) => {
    setText(state, STATES[model.state]);
    setText(problem, model.reason === null ? "" : `The download did not finish: ${model.reason}`);
    start.hidden = model.state !== "not_installed";
    progress.hidden = cancel.hidden = model.state !== "fetching";
    progress.value = model.progress ?? 0;
  });
  const about = html("div", {}, html("h2", {}, "The DINOv2 model"), state);
  return html(
    "section",
    "card",
    html("div", "heading", about, html("div", "row end", progress, start, cancel)),
    problem,
  );
}
