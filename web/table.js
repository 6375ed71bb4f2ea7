// One table: its health, files, partitions and history, and the maintenance that it can be given.

import { adviceCard } from "./advice.js";
import { call, get, NO_SCHEMA, pathOf } from "./api.js";
import { histogram, legend, trend } from "./charts.js";
import { html, redraw, show } from "./dom.js";
import { ago, capitalized, count, counted, grade, moment, size } from "./format.js";
import { maintain, OPTIMIZE, VACUUM } from "./maintenance.js";
import { outcome } from "./jobs.js";
import { policyCard } from "./policy.js";
import { badge, card, empty, failure, figures, grid, loaded, loading, toast } from "./widgets.js";

const MOST_PARTITIONS = 100;

function summary(table, advice) {
  const health = html("span", "…");
  const verdict = html("span", "Examining");
  advice.then(
    (found) => {
      health.parentNode.classList.add(grade(found.health));
      show(health, found.health);
      show(verdict, `${capitalized(found.grade)}, ${counted(found.findings.length, "finding")}`);
    },
    () => [show(health, "–"), show(verdict, "Unknown")],
  );
  const fields = table.partitionBy.map((field) => field.name).join(", ");
  return figures([
    ["Health", health, verdict],
    ["Data", size(table.totalBytes), counted(table.rowCount, "row")],
    ["Files", count(table.fileCount), `${count(table.smallFileCount)} small`],
    ["Average file", size(table.averageFileSize), `target ${size(table.targetSize)}`],
    ["Partitions", fields ? count(table.partitionCount) : "None", fields && `by ${fields}`],
  ]);
}

function partitions(table) {
  const named = table.partitions.filter((part) => part.partition);
  if (named.length === 0) return empty("No partitions", "All of its files lie together.");
  const columns = [
    ["Partition", (part) => part.partition],
    ["Files", (part) => count(part.fileCount), "number"],
    ["Size", (part) => size(part.totalBytes), "number"],
    ["Average file", (part) => size(part.averageFileSize), "number"],
  ];
  const fullest = named.sort((a, b) => b.fileCount - a.fileCount).slice(0, MOST_PARTITIONS);
  return grid(columns, fullest, { short: true });
}

function history({ history: entries }) {
  if (entries.length === 0) return empty("No history", "Nothing has been committed yet.");
  const tones = { maintenance: "good", vacuum: "fair", rollback: "poor" };
  const change = (sign, files) => (files ? `${sign}${count(files)} ` : "");
  const files = (entry) =>
    change("+", entry.filesAdded) + change("−", entry.filesRemoved || entry.filesDeleted);
  const columns = [
    ["Time", (entry) => moment(entry.timestamp)],
    ["Version", (entry) => html("code", entry.version ?? "–")],
    ["Operation", (entry) => badge(entry.operation ?? entry.kind, tones[entry.kind])],
    ["Files", (entry) => files(entry) || "–", "number"],
    ["Rows", (entry) => (entry.changesData && change("+", entry.rowsAdded)) || "–", "number"],
    ["Engine", (entry) => html("span.muted", entry.engine ?? "–")],
  ];
  return grid(columns, entries, { short: true });
}

function details(session, path, table) {
  const advice = get(`tables/${path}/advice`);
  const marks = legend([
    ["good", "Optimize"],
    ["fair", "Vacuum"],
  ]);
  const cut = table.partitionCount > MOST_PARTITIONS;
  return [
    summary(table, advice),
    html(
      "div.columns",
      card("File sizes", histogram(table), html("span.muted", "Files in each range")),
      card(
        "Average file size over time",
        loaded("The trend", async () => trend((await get(`tables/${path}/metrics`)).measurements)),
        marks,
      ),
    ),
    adviceCard(path, advice),
    html(
      "div.columns",
      card(
        "Partitions",
        partitions(table),
        cut && html("span.muted", `The ${MOST_PARTITIONS} with most files`),
      ),
      policyCard(session, "Automatic maintenance", path, table.format),
    ),
    card(
      "History",
      loaded("The history", async () => history(await get(`tables/${path}/history?limit=50`))),
    ),
  ];
}

// A folder is described from its saved file list, which may be hours old.
function freshness({ readOnly }, path, table, changed) {
  const onclick = () =>
    call("POST", `tables/${path}/refresh`, {})
      .then((result) => toast(outcome({ operation: "refresh", result })))
      .then(changed, (error) => toast(`Not refreshed: ${error.message}`));
  return [
    ` · listed ${ago(table.refreshedAt)} `,
    html("button.quiet", { disabled: readOnly, onclick, "data-key": "refresh" }, "Refresh now"),
  ];
}

export function tablePage({ session, signal }, table) {
  const path = pathOf(table);
  const schema = table.schema === NO_SCHEMA ? [] : [table.schema];
  const title = [table.catalog, ...schema, table.name].join(".");
  const place = html("p.muted.location");
  const body = html("div.stack", html("div.card", loading()));
  async function load() {
    try {
      const found = await get(`tables/${path}?partitions=true`);
      const listed = found.format === "folder" && freshness(session, path, found, load);
      redraw(place, badge(capitalized(found.format), "busy"), " ", found.location, listed);
      show(body, details(session, path, found));
    } catch (error) {
      show(body, html("div.card", failure("This table could not be read", error, load)));
    }
  }
  const action = (kind, style) =>
    html(
      `button.${style}`,
      {
        disabled: session.readOnly,
        title: session.readOnly && "This token is read-only",
        onclick: () => maintain(kind, { path, title, signal, changed: load }),
      },
      `${kind.name}…`,
    );
  load();
  return html(
    "div.stack",
    html(
      "div.spread",
      html("div", html("h1", title), place),
      html("div.row", action(VACUUM, ""), action(OPTIMIZE, "primary")),
    ),
    body,
  );
}
