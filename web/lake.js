// The lake: every table, the least healthy first.

import { get, pathOf } from "./api.js";
import { html, redraw } from "./dom.js";
import { ago, capitalized, count, counted, grade, size, sum } from "./format.js";
import { policyCard } from "./policy.js";
import { badge, card, empty, figures, grid, healthMeter, keepFresh, loading } from "./widgets.js";

const MOST_SHOWN = 200;

const rank = (table) => (table.error ? -1 : (table.health ?? 101));

const byNeed = (a, b) => rank(a) - rank(b) || b.bytes - a.bytes || a.table.localeCompare(b.table);

function totals(tables) {
  const measured = tables.filter((table) => table.health != null);
  const ailing = tables.filter((table) => rank(table) < 80).length;
  const health = measured.length ? Math.round(sum(measured, "health") / measured.length) : null;
  return figures([
    [
      "Average health",
      count(health),
      ailing
        ? `${count(ailing)} of ${counted(tables.length, "table")} in need`
        : "No table in need",
      health == null ? "" : grade(health),
    ],
    ["Data", size(sum(tables, "bytes")), `in ${counted(sum(tables, "files"), "file")}`],
    ["Reclaimable", size(sum(tables, "reclaimableBytes")), "past its retention"],
    ["Files saved", count(sum(tables, "filesSaved")), "by optimization so far"],
    ["Storage saved", size(sum(tables, "bytesSaved")), "by optimization so far"],
  ]);
}

function healthCell(table) {
  if (table.error) return badge("Failing", "poor");
  return table.health == null ? html("span.muted", "Measuring…") : healthMeter(table.health);
}

const nameCell = (table) => [
  html("a", { href: `#/tables/${pathOf(table)}`, "data-key": table.table }, table.table),
  table.error && html("p.muted.reason", table.error),
];

const COLUMNS = [
  ["Table", nameCell],
  ["Health", healthCell],
  ["Format", (table) => capitalized(table.format)],
  ["Size", (table) => size(table.bytes), "number"],
  ["Files", (table) => count(table.files), "number"],
  ["Average file", (table) => size(table.averageFileSize), "number"],
  ["Files saved", (table) => count(table.filesSaved || null), "number"],
  ["Automatic", (table) => (table.enabled ? badge("On", "good") : badge("Off"))],
  ["Measured", (table) => html("span.muted", ago(table.measuredAt))],
];

function tableList(tables, wanted) {
  if (tables.length === 0) {
    return empty("No tables yet", "Tables appear here as they are found in the catalogs.");
  }
  const chosen = tables.filter((table) => table.table.toLowerCase().includes(wanted.toLowerCase()));
  if (chosen.length === 0) return empty("No table matches", `No name contains “${wanted}”.`);
  return [
    grid(COLUMNS, chosen.sort(byNeed).slice(0, MOST_SHOWN)),
    chosen.length > MOST_SHOWN &&
      html("p.padded.muted", `${count(chosen.length - MOST_SHOWN)} more: filter to find them.`),
  ];
}

export function lakePage({ session, signal }) {
  let tables = [];
  const summary = html("div.stack");
  const list = html("div", loading());
  const filter = html("input", {
    type: "search",
    placeholder: "Filter tables",
    "aria-label": "Filter tables",
    oninput: () => redraw(list, tableList(tables, filter.value.trim())),
  });
  keepFresh(list, {
    subject: "The lake",
    signal,
    fetch: () => get("tables"),
    interval: () => (tables.length > MOST_SHOWN ? 10000 : 2000),
    draw(answer) {
      tables = answer.tables;
      const warnings = answer.warnings.map((text) => html("p.card.padded.problem", text));
      redraw(summary, totals(tables), warnings);
      return tableList(tables, filter.value.trim());
    },
  });
  const policies = session.catalogs.map((name) =>
    policyCard(session, `Automatic maintenance of ${name}`, encodeURIComponent(name)),
  );
  return html(
    "div.stack",
    html("h1", "Lake"),
    summary,
    card("Tables", list, filter),
    html("div.columns", policies),
  );
}
