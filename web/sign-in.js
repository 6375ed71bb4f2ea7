import { token } from "./api.js";
import { html } from "./dom.js";

export function signInPage(problem, proceed) {
  const field = html("input", {
    id: "token",
    type: "password",
    autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*",
    required: true,
    autofocus: true,
  });
  function submit(event) {
    event.preventDefault();
    token.set(field.value.trim());
    proceed();
  }
  return html(
    "form.card.narrow.stack",
    { onsubmit: submit },
    html("h1", "Sign in"),
    html("p.muted", "Make a token on the server with ", html("code", "lakepack token create NAME")),
    html("label", { for: "token" }, "Token"),
    field,
    problem && html("p.problem", { role: "alert" }, problem),
    html("button.primary", "Sign in"),
  );
}
