// The parts that pages share.

import { pause } from "./api.js";
import { html, redraw, show } from "./dom.js";
import { grade } from "./format.js";

export const badge = (text, tone = "") => html(`span.badge.${tone}`, text);

export function healthMeter(health) {
  if (health == null) return html("span.muted", "–");
  const filled = html("span");
  filled.style.width = `${Math.max(health, 3)}%`;
  return html(
    `span.meter.${grade(health)}`,
    html("b", health),
    html("span.track", filled),
    html("span.unseen", grade(health)),
  );
}

export function card(title, body, extra) {
  return html(
    "section.card",
    { "aria-label": title },
    html("header.spread", html("h2", title), extra),
    body,
  );
}

/** Each item is [label, value, note, tone]. */
export function figures(items) {
  return html(
    "dl.figures",
    items.map(([label, value, note, tone = ""]) =>
      html("div.card", html("dt", label), html(`dd.value.${tone}`, value), html("dd.note", note)),
    ),
  );
}

/** Each column is [heading, cell, class]. A short table scrolls, and so takes the focus. */
export function grid(columns, rows, { short = false } = {}) {
  const headings = columns.map(([name, , kind = ""]) => html(`th.${kind}`, { scope: "col" }, name));
  const lines = rows.map((row) =>
    html(
      "tr",
      columns.map(([, cell, kind = ""]) => html(`td.${kind}`, cell(row))),
    ),
  );
  return html(
    `div.scroll.${short ? "short" : ""}`,
    { tabindex: short && 0 },
    html("table", html("thead", html("tr", headings)), html("tbody", lines)),
  );
}

export const empty = (title, text) => html("div.notice", html("h3", title), html("p", text));

export function failure(title, error, retry) {
  return html(
    "div.notice.poor",
    { role: "alert" },
    html("h3", title),
    html("p", error.message),
    retry && html("button", { onclick: retry, "data-key": "retry" }, "Try again"),
  );
}

export const loading = () => html("div.notice", html("p", "Loading…"));

/** A node that shows what `load` resolves to, or else why it failed. */
export function loaded(subject, load) {
  const node = html("div", loading());
  const attempt = () =>
    load().then(
      (content) => show(node, content),
      (error) => show(node, failure(`${subject} could not be read`, error, attempt)),
    );
  attempt();
  return node;
}

/**
 * Fetches again and again until the signal ends the page, and draws each answer that differs from
 * the last. `interval` gives the wait after an answer.
 */
export async function keepFresh(node, { subject, signal, fetch, draw, interval }) {
  let shown;
  while (!signal.aborted) {
    let wait = 3000;
    try {
      const answer = await fetch();
      // The minute counts too, since pages say how long ago things were.
      const state = JSON.stringify([answer, Math.floor(Date.now() / 60000)]);
      if (state !== shown) redraw(node, draw(answer));
      shown = state;
      wait = interval(answer);
    } catch (error) {
      if (shown !== error.message) redraw(node, failure(`${subject} could not be read`, error));
      shown = error.message;
    }
    await pause(wait);
  }
}

let toastTimer;

export function toast(text) {
  const node = document.getElementById("toast");
  node.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.replaceChildren(), 5000);
}
