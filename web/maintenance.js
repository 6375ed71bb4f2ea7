// Optimize and vacuum: a preview, a confirmation, and then the job until it ends.

import { call, get, isActive, pause, submit } from "./api.js";
import { html, show } from "./dom.js";
import { count, counted, moment, size } from "./format.js";
import { cancel, outcome, progress } from "./jobs.js";
import { figures, toast } from "./widgets.js";

export const OPTIMIZE = {
  name: "Optimize",
  route: "optimize",
  style: "primary",
  hasWork: (plan) => plan.tasks.length > 0 || plan.metadata?.filesRemoved > 0,
  idle: "Nothing to optimize: no partition has enough small files to merge.",
  preview: (plan) => [
    figures([
      ["Files", `${count(plan.filesBefore)} → ${count(plan.filesAfter)}`, "in the table"],
      ["To rewrite", size(plan.bytesRemoved), `in ${counted(plan.filesRemoved, "file")}`],
    ]),
    html("p.muted", "Every row is compared before the commit, and the old files are kept."),
  ],
  request: () => ({ verify: true }),
};

export const VACUUM = {
  name: "Vacuum",
  route: "vacuum",
  style: "danger",
  hasWork: (plan) => plan.fileCount > 0 || plan.expiredVersions.length > 0,
  idle: "Nothing to delete: no file is past its retention.",
  preview: (plan) => [
    figures([
      ["To delete", size(plan.totalBytes), `in ${counted(plan.fileCount, "file")}`],
      ["Versions lost", count(plan.expiredVersions.length), `before ${moment(plan.retainedSince)}`],
    ]),
    html("p.problem", "This cannot be undone."),
  ],
  // The preview's own limit, so that no version goes that aged while the dialog stood open.
  request: (plan) => ({ olderThan: plan.retainedSince, dryRun: false }),
};

function openDialog(title, signal) {
  const body = html("div.stack", { "aria-live": "polite" });
  const footer = html("footer.row");
  const dialog = html(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() },
    html("div.stack", html("h2", { id: "dialog-title" }, title), body, footer),
  );
  signal.addEventListener("abort", () => dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return {
    body,
    isOpen: () => dialog.open,
    // The focus goes to the button that closes, so that Enter alone never confirms.
    present(content, closeLabel, action) {
      const close = html("button", { onclick: () => dialog.close() }, closeLabel);
      show(body, content);
      show(footer, close, action);
      close.focus();
    },
  };
}

const problem = (error) => html("p.problem", { role: "alert" }, error.message);

async function run(kind, plan, dialog, { path, changed }) {
  dialog.present(html("progress"), "Close");
  let job = await submit(`tables/${path}/${kind.route}`, kind.request(plan));
  const stop = html("button", { onclick: () => cancel(job) }, "Stop the job");
  dialog.present(progress(job), "Close and let it run", stop);
  while (isActive(job)) {
    await pause(250);
    job = await get(`jobs/${job.id}`);
    show(dialog.body, progress(job));
  }
  if (dialog.isOpen()) {
    dialog.present(job.error ? problem(job.error) : html("p", outcome(job)), "Close");
  } else {
    toast(outcome(job));
  }
  changed();
}

/** `table` is {path, title, signal, changed}; the last is called when the job has ended. */
export async function maintain(kind, table) {
  const dialog = openDialog(`${kind.name} ${table.title}`, table.signal);
  const fail = (error) => dialog.present(problem(error), "Close");
  dialog.present(html("p.muted", "Planning…"), "Cancel");
  try {
    const plan = await call("POST", `tables/${table.path}/${kind.route}`, { dryRun: true });
    const warnings = plan.warnings.map((text) => html("p.muted", text));
    if (!kind.hasWork(plan)) return dialog.present([html("p", kind.idle), warnings], "Close");
    const onclick = () => run(kind, plan, dialog, table).catch(fail);
    const confirm = html(`button.${kind.style}`, { onclick }, kind.name);
    dialog.present([kind.preview(plan), warnings], "Cancel", confirm);
  } catch (error) {
    fail(error);
  }
}
