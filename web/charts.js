// The histogram of file sizes, and the average size over time.

import { html, svg } from "./dom.js";
import { count, counted, moment, size } from "./format.js";
import { empty } from "./widgets.js";

const WIDTH = 560;
const HEIGHT = 210;
const TOP = 20;
const FLOOR = HEIGHT - 26;

const label = (x, y, text, anchor = "middle", kind = null) =>
  svg("text", { x, y, "text-anchor": anchor, class: kind }, text);

const rule = (left, y) => svg("line", { class: "grid", x1: left, x2: WIDTH, y1: y, y2: y });

function chart(description, ...parts) {
  const frame = { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}` };
  return html(
    "div.padded",
    svg("svg", { ...frame, role: "img", "aria-label": description }, parts),
  );
}

export const legend = (items) =>
  html(
    "div.legend",
    items.map(([tone, text]) => html(`span.${tone}`, text)),
  );

export function histogram({ histogram: ranges, fileCount }) {
  if (!fileCount) return empty("No data files", "Sizes appear once rows are written.");
  const most = Math.max(...ranges.map((range) => range.fileCount));
  const step = WIDTH / ranges.length;
  const describe = (range) =>
    `${counted(range.fileCount, "file")} from ${size(range.from)}` +
    (range.to ? ` to ${size(range.to)}` : "");
  const bars = ranges.map((range, index) => {
    const height = range.fileCount && Math.max(((FLOOR - TOP) * range.fileCount) / most, 2);
    const x = index * step;
    const box = { x: x + 4, y: FLOOR - height, width: step - 8, height, rx: 3 };
    return [
      svg("rect", { class: "bar", ...box }, svg("title", {}, describe(range))),
      height > 0 && label(x + step / 2, box.y - 6, count(range.fileCount), "middle", "amount"),
      index > 0 && label(x, HEIGHT - 7, size(range.from)),
    ];
  });
  const filled = ranges.filter((range) => range.fileCount > 0);
  return chart(filled.map(describe).join("; "), rule(0, FLOOR), bars);
}

/** Sizes differ by orders of magnitude before and after a compaction, so the scale is logarithmic. */
export function trend(measurements) {
  const points = measurements.filter((point) => point.averageFileSize > 0);
  if (points.length < 2) {
    return empty("No trend yet", "A point is added whenever the table has changed.");
  }
  const LEFT = 58;
  const RIGHT = WIDTH - 8;
  const level = (point) => Math.log2(point.averageFileSize);
  const low = Math.floor(Math.min(...points.map(level)) - 0.25);
  const stride = Math.ceil((Math.max(...points.map(level)) + 0.25 - low) / 4);
  const y = (value) => FLOOR - ((FLOOR - TOP) * (value - low)) / (4 * stride);
  const [first, last] = [points[0], points.at(-1)];
  const span = Math.max(new Date(last.time) - new Date(first.time), 1);
  const x = (point) =>
    LEFT + ((RIGHT - LEFT) * (new Date(point.time) - new Date(first.time))) / span;

  const axis = [0, 1, 2, 3, 4].map((tick) => {
    const value = low + tick * stride;
    return [rule(LEFT, y(value)), label(LEFT - 8, y(value) + 4, size(2 ** value), "end")];
  });
  // A size holds until the next measurement, so the line is drawn in steps.
  const line = `M${LEFT},${y(level(first))}${points.map((p) => `H${x(p)}V${y(level(p))}`).join("")}`;
  // A vacuum changes no size, and follows an optimize at once, so its mark lies on the axis.
  const marks = points.map((point) => {
    const tone = { optimize: "good", vacuum: "fair" }[point.operation] ?? "";
    const height = point.operation === "vacuum" ? FLOOR : y(level(point));
    const dot = { class: `point ${tone}`, cx: x(point), cy: height, r: tone ? 5.5 : 4 };
    const text = [moment(point.time), size(point.averageFileSize), point.operation];
    const isShown = tone !== "" || points.length <= 40;
    return isShown && svg("circle", dot, svg("title", {}, text.filter(Boolean).join(" · ")));
  });
  return chart(
    `The average file size went from ${size(first.averageFileSize)} to ${size(last.averageFileSize)}`,
    axis,
    svg("path", { class: "area", d: `${line}V${FLOOR}H${LEFT}Z` }),
    svg("path", { class: "line", d: line }),
    marks,
    label(LEFT, HEIGHT - 7, moment(first.time), "start"),
    label(RIGHT, HEIGHT - 7, moment(last.time), "end"),
  );
}
