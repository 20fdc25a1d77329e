// Buttons, forms and dialogs that call the daemon. Each shows that it is busy and why it failed.

import { html, setText } from "./dom.js";
import { notifyOfError } from "./notices.js";
import { refresh } from "./poll.js";
import { errorInWords } from "./words.js";

/** @import {Child} from "./dom.js" */

/**
 * A busy control ignores presses, but is not `disabled`, which would take the focus from it.
 * @param {HTMLElement} control
 * @param {() => unknown} action
 * @param {(error: unknown) => void} onError
 */
async function run(control, action, onError) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await action();
  } catch (error) {
    onError(error);
  }
  control.ariaDisabled = null;
  refresh();
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {Partial<HTMLButtonElement>} [properties]
 */
export function button(label, action, properties = {}) {
  const element = html("button", { type: "button", ...properties }, label);
  element.onclick = () => run(element, action, notifyOfError);
  return element;
}

/**
 * @param {Child[]} fields
 * @param {string} label Of the button that submits it.
 * @param {() => unknown} action
 * @param {Child[]} otherButtons
 */
export function form(fields, label, action, ...otherButtons) {
  const submit = html("button", { type: "submit", className: "primary" }, label);
  const problem = html("p", { className: "note bad", role: "alert" });
  const element = html("form", "stack", ...fields, html("div", "row", submit, ...otherButtons), problem);
  element.onsubmit = (event) => {
    event.preventDefault();
    setText(problem, "");
    run(submit, action, (error) => setText(problem, errorInWords(error)));
  };
  return element;
}

/**
 * A form in a dialog, which closes once `action` has worked.
 * @param {string} title
 * @param {Child[]} fields
 * @param {string} label
 * @param {(closed: AbortSignal) => Promise<unknown>} action
 */
export function ask(title, fields, label, action) {
  const closing = new AbortController();
  const dialog = html("dialog", { ariaLabel: title }, html("h2", {}, title));
  const cancel = html("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  dialog.append(form(fields, label, () => action(closing.signal).then(() => dialog.close()), cancel));
  dialog.onclose = () => {
    closing.abort();
    dialog.remove();
  };

  document.body.append(dialog);
  dialog.showModal();
}
