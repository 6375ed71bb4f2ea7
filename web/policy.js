// The switches of a catalog's or a table's policy.

import { call, get } from "./api.js";
import { html, redraw } from "./dom.js";
import { card, loaded, toast } from "./widgets.js";

const REFRESH_CHOICES = [
  ["15m", "Every 15 minutes"],
  ["1h", "Every hour"],
  ["6h", "Every 6 hours"],
  ["24h", "Every day"],
  ["as_needed", "Only as needed"],
  ["off", "Never"],
];

let lastId = 0;

const timing = (task) => (task.cron ? `At “${task.cron}”` : `Every ${task.every}`);

function setting(name, note, control) {
  control.id = `setting-${++lastId}`;
  control.dataset.key = name;
  const text = html("div", html("label", { for: control.id }, name), html("p.muted", note));
  return html("div.setting", text, control);
}

function toggle(checked, disabled, change) {
  const onchange = (event) => change(event.target.checked);
  return html("input.switch", { type: "checkbox", role: "switch", checked, disabled, onchange });
}

function refreshMenu(refresh, disabled, change) {
  const current = refresh.mode === "all" ? (refresh.cron ?? refresh.every) : refresh.mode;
  const isListed = REFRESH_CHOICES.some(([value]) => value === current);
  const choices = isListed ? REFRESH_CHOICES : [[current, timing(refresh)], ...REFRESH_CHOICES];
  const onchange = ({ target: { value } }) =>
    change(
      value === "as_needed" || value === "off" ? { mode: value } : { mode: "all", every: value },
    );
  return html(
    "select",
    { disabled, onchange },
    choices.map(([value, text]) => html("option", { value, selected: value === current }, text)),
  );
}

// A period takes the place of cron times; whatever else the section holds stays.
function withRefresh(old, choice) {
  const { cron, ...rest } = old.refresh ?? {};
  return { refresh: { ...rest, ...(choice.every ? {} : { cron }), ...choice } };
}

function settings({ policy, effective }, { readOnly, format }, save) {
  const isTable = format != null;
  const { enabled, optimize, vacuum, refresh } = effective;
  const merge = (key) => (on) => save((old) => ({ [key]: { ...old[key], enabled: on } }));
  const scope = isTable ? "this table" : "every table that does not say otherwise";
  const unless = isTable ? "unless you ask" : "except in tables that are switched on themselves";
  const source = isTable && policy?.enabled == null ? " It follows its catalog." : "";
  return [
    setting(
      "Auto-optimization",
      (enabled ? `On for ${scope}.` : `Off: nothing is changed ${unless}.`) + source,
      toggle(enabled, readOnly, (on) => save(() => ({ enabled: on }))),
    ),
    setting(
      "Optimize",
      `${timing(optimize)}, the partitions that changed`,
      toggle(optimize.enabled, readOnly || !enabled, merge("optimize")),
    ),
    setting(
      "Vacuum",
      `${timing(vacuum)}, the files past their retention`,
      toggle(vacuum.enabled, readOnly || !enabled, merge("vacuum")),
    ),
    (!isTable || format === "folder") &&
      setting(
        "Refresh",
        isTable ? "The saved list of its files" : "The saved file lists of plain folders",
        refreshMenu(refresh, readOnly || !enabled, (choice) =>
          save((old) => withRefresh(old, choice)),
        ),
      ),
  ];
}

/** `format` is the table's; a catalog has none. */
export function policyCard({ readOnly }, title, path, format) {
  const route = `policies/${path}`;
  const node = html("div");
  let saving = Promise.resolve();
  let known;

  function draw(answer) {
    known = answer;
    redraw(node, settings(known, { readOnly, format }, save));
    return node;
  }
  // A PUT replaces the whole policy, so each change is laid over the newest, one at a time.
  function save(change) {
    saving = saving.then(async () => {
      try {
        const old = (await get(route)).policy ?? {};
        draw(await call("PUT", route, { ...old, ...change(old) }));
        toast("Saved.");
      } catch (error) {
        draw(known);
        toast(`Not saved: ${error.message}`);
      }
    });
  }
  return card(
    title,
    loaded("The policy", async () => draw(await get(route))),
  );
}
