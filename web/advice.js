// A table's scores and findings.

import { get } from "./api.js";
import { html } from "./dom.js";
import { badge, card, empty, healthMeter, loaded, toast } from "./widgets.js";

const ASPECTS = {
  fileSize: "File size",
  rowGroups: "Row groups",
  deletes: "Deletes",
  metadata: "Metadata",
  clustering: "Clustering",
  reclaimable: "Storage",
};

function snippet(text) {
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => toast("Copied."),
      () => toast("The browser did not allow copying."),
    );
  return html(
    "div.snippet",
    html("code", text),
    navigator.clipboard && html("button.quiet", { onclick: copy }, "Copy"),
  );
}

function finding({ kind, title, evidence, fix, setting, command }) {
  return html(
    "article.finding",
    html(
      "div.row",
      kind === "cause" ? badge("Cause", "busy") : badge("Fault", "fair"),
      html("h3", title),
    ),
    html("p", html("span.muted", evidence), " ", fix),
    [setting, command].filter(Boolean).map(snippet),
  );
}

function content({ scores, findings, warnings }) {
  const aspects = Object.entries(ASPECTS).map(([key, name]) =>
    html("div", html("dt", name), html("dd", healthMeter(scores[key]))),
  );
  return [
    html("dl.aspects.padded", aspects),
    findings.length
      ? findings.map(finding)
      : empty("Nothing needs doing", "This table is healthy."),
    warnings.map((text) => html("p.finding.muted", text)),
  ];
}

/** `first` is a request that is already under way. */
export function adviceCard(path, first) {
  const requests = [first];
  const load = async () => content(await (requests.pop() ?? get(`tables/${path}/advice`)));
  return card("Advice", loaded("The advice", load));
}
