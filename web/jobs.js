// The queue: what runs now, and how earlier jobs ended.

import { call, get, isActive } from "./api.js";
import { html } from "./dom.js";
import { capitalized, count, counted, duration, moment, size } from "./format.js";
import { badge, card, empty, grid, keepFresh, loading, toast } from "./widgets.js";

const TONES = { running: "busy", succeeded: "good", failed: "poor", cancelled: "fair" };

export function progress(job) {
  if (job.state === "queued") return html("span.muted", "Waiting for its turn");
  const { phase, bytesDone, bytesTotal } = job.progress ?? {};
  const extent = bytesTotal ? { value: bytesDone, max: bytesTotal } : {};
  const amount = bytesTotal ? `: ${size(bytesDone)} of ${size(bytesTotal)}` : "";
  return html(
    "span.row",
    html("progress", { ...extent, "aria-label": "Progress" }),
    html("span.muted", capitalized(phase ?? "working") + amount),
  );
}

export function outcome({ operation, result, error, state }) {
  if (error) return error.message;
  if (!result) return capitalized(state);
  if (operation === "optimize") {
    if (!result.filesRemoved) return result.changed ? "Tidied the metadata." : "Nothing to do.";
    const verb = result.dryRun ? "Would rewrite" : "Rewrote";
    return `${verb} ${counted(result.filesRemoved, "file")} into ${count(result.filesAdded)}.`;
  }
  if (operation === "vacuum") {
    if (!result.fileCount) return "Nothing to delete.";
    const verb = result.dryRun ? "Would delete" : "Deleted";
    return `${verb} ${counted(result.fileCount, "file")}, ${size(result.totalBytes)}.`;
  }
  if (operation === "refresh") {
    if (result.outcome !== "refreshed") return `${capitalized(result.outcome)}.`;
    const { filesAdded: added, filesChanged: changed, filesRemoved: gone } = result;
    return `Found ${counted(added, "new file")}, ${count(changed)} changed, ${count(gone)} gone.`;
  }
  return result.changed === false ? "Nothing to do." : "Done.";
}

export const cancel = (job) =>
  call("DELETE", `jobs/${job.id}`).catch((error) => toast(error.message));

function jobList(jobs, session) {
  if (jobs.length === 0) {
    return empty("No jobs yet", "Optimize a table, or switch on automatic maintenance.");
  }
  const cancelButton = (job) =>
    isActive(job) &&
    !session.readOnly &&
    html("button.quiet", { onclick: () => cancel(job), "data-key": job.id }, "Cancel");
  const taken = (job) =>
    job.startedAt && job.finishedAt
      ? duration(new Date(job.finishedAt) - new Date(job.startedAt))
      : "–";
  const columns = [
    ["Job", (job) => html("span.muted", job.id)],
    ["Table", (job) => job.table],
    ["Operation", (job) => capitalized(job.operation)],
    ["State", (job) => badge(capitalized(job.state), TONES[job.state])],
    ["Outcome", (job) => (isActive(job) ? progress(job) : outcome(job)), "wraps"],
    ["By", (job) => capitalized(job.origin)],
    ["Queued", (job) => moment(job.createdAt)],
    ["Took", taken, "number"],
    [html("span.unseen", "Actions"), cancelButton],
  ];
  return grid(columns, jobs);
}

export function jobsPage({ session, signal }) {
  const list = html("div", loading());
  keepFresh(list, {
    subject: "The jobs",
    signal,
    fetch: () => get("jobs?limit=100"),
    interval: ({ jobs }) => (jobs.some(isActive) ? 500 : 2000),
    draw: ({ jobs }) => jobList(jobs, session),
  });
  return html("div.stack", html("h1", "Jobs"), card("The latest", list));
}
