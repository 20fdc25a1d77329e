// Short messages at the foot of the window, some with an offer to undo.

import { byId, html } from "./dom.js";
import { refresh } from "./poll.js";
import { errorInWords } from "./words.js";

const SHOWN_MS = 6000;
const SHOWN_LONG_MS = 30000;
const MOST_SHOWN = 3;

/**
 * @param {string} text
 * @param {{isBad?: boolean, undo?: () => Promise<void>}} [options]
 */
export function notify(text, { isBad = false, undo } = {}) {
  const close = () => notice.remove();
  const takeBack = () => {
    close();
    undo?.().catch(notifyOfError).finally(refresh);
  };
  const notice = html(
    "div",
    isBad ? "notice bad" : "notice",
    html("span", {}, text),
    undo && html("button", { className: "undo", title: "Ctrl+Z", onclick: takeBack }, "Undo"),
    html("button", { ariaLabel: "Close this notice", onclick: close }, "×"),
  );
  const notices = byId("notices");
  notices.append(notice);
  if (notices.children.length > MOST_SHOWN) notices.children[0].remove();
  const expire = () => (notice.matches(":hover, :focus-within") ? setTimeout(expire, SHOWN_MS) : close());
  setTimeout(expire, undo || isBad ? SHOWN_LONG_MS : SHOWN_MS);
}

/** @param {unknown} error */
export const notifyOfError = (error) => notify(errorInWords(error), { isBad: true });

addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
  if (!isUndo || event.target instanceof HTMLInputElement) return;
  [...byId("notices").getElementsByTagName("button")].findLast((button) => button.matches(".undo"))?.click();
});
