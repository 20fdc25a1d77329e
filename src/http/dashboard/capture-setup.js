// Starting a capture, or going on with an unfinished one.

import { button, form } from "./actions.js";
import { card, choice, field, html, listIn, setText } from "./dom.js";
import { isMotorised } from "./jog.js";
import { lessonFields } from "./naming.js";
import { notify } from "./notices.js";
import { watchStatus } from "./poll.js";
import { dotted } from "./words.js";

/** @import {CaptureRequest, Status, Unfinished} from "./types.js" */

/** @param {Status["turntable"]} turntable */
function whatWillHappen(turntable) {
  if (turntable === null) return "There is no turntable: show one pose after another, taking your hand away each time.";
  if (turntable.kind === "manual") return "You will be asked to turn the platter a little for each view.";
  if (turntable.kind === "free") return "Set the platter spinning. Views are taken as it goes round.";
  return "The motor starts at once, and turns the object once around.";
}

/**
 * @param {AbortSignal} signal
 * @param {(request: CaptureRequest) => Promise<void>} start
 */
export function setupCard(signal, start) {
  const fields = lessonFields();
  const views = html("input", { type: "number", min: "1", max: "360", defaultValue: "36", required: true });
  const side = html("input", { maxLength: 200, placeholder: "optional", autocapitalize: "off" });
  const continuous = html("input", { type: "checkbox" });
  const continuousLabel = html("span");
  const continuousChoice = choice("", continuous);
  continuousChoice.append(continuousLabel);
  const explanation = html("p", "quiet");

  watchStatus(signal, ({ turntable }) => {
    continuousChoice.hidden = turntable !== null && !isMotorised(turntable);
    setText(
      continuousLabel,
      turntable ? "Do not stop for each view (quicker)" : "It is on a platter that spins by itself",
    );
    setText(explanation, whatWillHappen(turntable));
  });

  const settings = html("div", "pair", field("Views in one turn", views), field("Side that it rests on", side));
  const request = form([fields.element, settings, continuousChoice, explanation], "Start capture", () =>
    start({
      ...fields.read(),
      side: side.value.trim() || null,
      views: views.valueAsNumber,
      continuous: continuous.checked,
    }),
  );
  return {
    element: card("2. Name it and start", request),
    fields,
    reset() {
      fields.write(null);
      side.value = "";
      fields.focus();
    },
    startAgain: () => request.requestSubmit(),
    askForSide() {
      side.value = `side ${Number(/^side (\d+)$/.exec(side.value)?.[1] ?? 1) + 1}`;
      notify("Lay the object on another side, check its outline, and start the capture.");
      side.focus();
      side.select();
    },
  };
}

/** @param {(request: CaptureRequest) => Promise<void>} start */
export function unfinishedList(start) {
  /** @param {Unfinished} capture */
  function row({ name, category, side, views, views_wanted }) {
    /** @param {string} unfinished */
    const goOn = (unfinished) => () => start({ name, category, side, views: views_wanted, unfinished });
    return html(
      "li",
      {},
      html("div", {}, html("strong", {}, name), html("p", "quiet", dotted(`${views} of ${views_wanted} views`, side))),
      html(
        "div",
        "row",
        button("Resume", goOn("resume")),
        button("Teach these views", goOn("finish"), { disabled: views === 0 }),
        button("Restart", goOn("restart")),
      ),
    );
  }
  const list = html("ul", "rows");
  const showRows = listIn(list, row);
  const element = card(
    "Unfinished captures",
    html("p", "quiet", "To resume one, put its object back as it was."),
    list,
  );
  element.hidden = true;
  return {
    element,
    /** @param {Unfinished[]} captures */
    show(captures) {
      element.hidden = captures.length === 0;
      showRows(captures);
    },
  };
}
