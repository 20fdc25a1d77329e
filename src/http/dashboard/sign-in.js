// What is shown in place of any page while the daemon wants its token.

import { form } from "./actions.js";
import { post } from "./api.js";
import { field, html } from "./dom.js";

export function signInPage() {
  const token = html("input", { type: "password", required: true, autocomplete: "current-password" });
  return [
    html(
      "section",
      "card sign-in",
      html("h1", {}, "Sign in"),
      html("p", "quiet", "This daemon needs its token: the one in its config’s [server] table, or in WHATSIT_TOKEN."),
      form([field("Token", token)], "Sign in", () => post("session", { token: token.value })),
    ),
  ];
}
