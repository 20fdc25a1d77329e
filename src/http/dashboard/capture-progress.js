// A capture under way: the ring of angles, its controls, and the views as they arrive.

import { button } from "./actions.js";
import { address, post } from "./api.js";
import { fill, html, listIn, setText, svg } from "./dom.js";
import { count, degrees, dotted, sentence } from "./words.js";

/** @import {Capture} from "./types.js" */

const MOTIONS = {
  stepped: "the motor stops for each view",
  manual: "turned by hand",
  continuous: "the motor turns without stopping",
  free: "the platter spins by itself",
  shown: "one pose after another",
  recorded: "from a recording",
};

/** @param {Capture} capture */
function activityOf({ state, activity, reason, views }) {
  const kept = views > 0 ? " Its views are kept, so that it can go on." : "";
  return {
    running: sentence(activity ?? "starting"),
    paused: "Paused.",
    done: `Done: ${count(views, "view")} taught.`,
    cancelled: `Stopped.${kept}`,
    failed: `It failed: ${reason}.${kept}`,
  }[state];
}

/**
 * One arc for each view, anticlockwise from the bottom, where the camera is. Views that have no angle fill the ring in order.
 * @param {Capture} capture
 */
function arcsOf({ angles_deg, views_wanted }) {
  const stepDeg = 360 / Math.max(views_wanted, angles_deg.length);
  const lengthDeg = stepDeg - Math.min(2, stepDeg / 4);
  return angles_deg.map((angleDeg, index) =>
    svg("circle", {
      class: "covered",
      r: 42,
      pathLength: 360,
      "stroke-dasharray": `${lengthDeg} 360`,
      transform: `rotate(${90 - (angleDeg ?? index * stepDeg) - lengthDeg / 2})`,
    }),
  );
}

/** @param {Capture} capture */
export function progressCard(capture) {
  const { id } = capture;
  const arcs = svg("g", {});
  const drawing = svg("svg", { viewBox: "-50 -50 100 100" });
  drawing.append(svg("circle", { r: 42 }), arcs);
  const tally = html("strong");
  const ring = html("div", { className: "ring", role: "progressbar", ariaLabel: "Views taken" }, drawing, tally);
  const [activity, facts] = [html("p", { role: "status" }), html("p", "quiet")];

  /** @param {string} order */
  const give = (order) => post(`captures/${id}/${order}`);
  const turned = button("I have turned it", () => post("turntable/confirm"), { className: "primary", disabled: true });
  const pause = button("Pause", () => give(capture.state === "paused" ? "resume" : "pause"));
  const finish = button("Finish now", () => give("finish"), { title: "Teach the views that there are" });
  const controls = html(
    "div",
    "row",
    turned,
    pause,
    finish,
    button("Stop", () => give("cancel"), { className: "danger" }),
  );

  const warnings = html("div", "slot stack");
  const showWarnings = listIn(warnings, (/** @type {string} */ warning) => html("p", "note warn", sentence(warning)));
  const [omitted, omissions] = [html("summary"), html("ul", "quiet")];
  const showOmissions = listIn(omissions, (/** @type {string} */ omission) => html("li", {}, omission));
  const leftOut = html("details", {}, omitted, omissions);
  const views = html("ul", { className: "thumbs small", ariaLabel: "Views" });
  const showViews = listIn(views, (/** @type {{index: number, isFinal: boolean}} */ { index, isFinal }) => {
    // Views may be dropped at the end, and the rest then have other numbers. Another address loads them anew.
    const src = address(`captures/${id}/views/${index}`, { final: isFinal || null });
    return html("li", "thumb", html("img", { src, alt: `View ${index + 1}` }));
  });

  const isRunning = () => capture.state === "running" || capture.state === "paused";

  /** @param {Capture} latest */
  function update(latest) {
    const isTurnAsked = latest.needs_confirmation && turned.disabled;
    capture = latest;
    const { state, motion, elevation_deg } = capture;
    fill(arcs, ...arcsOf(capture));
    setText(tally, `${capture.views} / ${capture.views_wanted}`);
    Object.assign(ring, { ariaValueNow: capture.views, ariaValueMax: capture.views_wanted });
    activity.className = {
      running: "lead",
      paused: "lead",
      done: "note good",
      cancelled: "note warn",
      failed: "note bad",
    }[state];
    setText(activity, activityOf(capture));
    setText(facts, dotted(motion && MOTIONS[motion], elevation_deg !== null && `camera at ${degrees(elevation_deg)}`));

    controls.hidden = !isRunning();
    turned.hidden = motion !== "manual" && !capture.needs_confirmation;
    turned.disabled = !capture.needs_confirmation;
    // The hands are at the platter, so one key has to do for each turn.
    if (isTurnAsked && !document.activeElement?.matches("button:enabled, a")) turned.focus();
    setText(pause, state === "paused" ? "Resume" : "Pause");
    finish.disabled = capture.views === 0;
    finish.classList.toggle("primary", motion === "shown");

    showWarnings([...new Set(capture.warnings)]);
    leftOut.hidden = capture.left_out.length === 0;
    setText(omitted, `${count(capture.left_out.length, "view")} left out`);
    showOmissions(capture.left_out.map(({ at, reason }) => `${at}: ${reason}`));
    showViews(
      Array.from({ length: capture.views }, (_, index) => ({
        index,
        isFinal: state === "done" && capture.left_out.length > 0,
      })),
    );
  }

  const element = html(
    "section",
    { className: "card", tabIndex: -1, ariaLabel: "This capture" },
    html("div", "figure", ring, html("div", "stack", html("h2", {}, capture.name), activity, facts)),
    controls,
    warnings,
    views,
    leftOut,
  );
  return { id, element, update, isRunning };
}
