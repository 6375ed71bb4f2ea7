/*
 * view_auto.c: what a pass of the schedule did, or would do.
 */
#include "cli/views.h"

static void add_subject(lp_grid *grid, const lp_json *entry)
{
    lp_grid_add(grid, "%s", lp_json_text_or(entry, "table", ""));
    lp_grid_add(grid, "%s", lp_json_text_or(entry, "operation", ""));
}

static void add_outcome(lp_grid *grid, const lp_json *job)
{
    const lp_json *result = lp_json_get(job, "result");
    const lp_json *error = lp_json_get(job, "error");
    const char *operation = lp_json_text_or(job, "operation", "");
    if (error) {
        lp_grid_add(grid, "%s: %s", lp_json_text_or(job, "state", ""),
                    lp_json_text_or(error, "message", ""));
    } else if (!lp_json_boolean_or(result, "changed", true)) {
        lp_grid_add(grid, "nothing to do");
    } else if (strcmp(operation, "vacuum") == 0) {
        lp_grid_add(grid, "deleted %s, %s", lp_words_counted(result, "file_count", "file").text,
                    lp_words_size(result, "total_bytes").text);
    } else if (lp_json_integer_or(result, "files_removed", 0) > 0 &&
               !strcmp(operation, "optimize")) {
        lp_grid_add(grid, "rewrote %s into %s",
                    lp_words_counted(result, "files_removed", "file").text,
                    lp_words_count(result, "files_added").text);
    } else {
        lp_grid_add(grid, "done");
    }
}

void lp_view_auto(const lp_json *result, bool succeeded, lp_screen *screen)
{
    const bool is_dry_run = lp_json_boolean_or(result, "dry_run", false);
    const lp_json *jobs = lp_json_get(result, is_dry_run ? "due" : "jobs");
    const lp_json *skipped = lp_json_get(result, "skipped");
    const lp_json *problems = lp_json_get(result, "problems");
    lp_grid grid = {.layout = "lll"};
    for (size_t i = 0; i < lp_json_count(jobs); i++) {
        add_subject(&grid, lp_json_at(jobs, i));
        if (is_dry_run) {
            lp_grid_add(&grid, "is due");
        } else {
            add_outcome(&grid, lp_json_at(jobs, i));
        }
    }
    for (size_t i = 0; i < lp_json_count(skipped); i++) {
        const lp_json *entry = lp_json_at(skipped, i);
        const bool has_failed = strcmp(lp_json_text_or(entry, "reason", ""), "backoff") == 0;
        if (has_failed || is_dry_run) {
            add_subject(&grid, entry);
            lp_grid_add(&grid, "%s: %s", has_failed ? "waits for a retry" : "skipped",
                        lp_json_text_or(entry, "detail", ""));
        }
    }
    for (size_t i = 0; i < lp_json_count(problems); i++) {
        lp_grid_add(&grid, "%s", lp_json_text_or(lp_json_at(problems, i), "scope", ""));
        lp_grid_add(&grid, "measure");
        lp_grid_add(&grid, "failed: %s", lp_json_text_or(lp_json_at(problems, i), "message", ""));
    }
    lp_grid_print(&grid, screen);
    if (succeeded) {
        lp_screen_line(screen, "Looked at %s, %s switched on: %zu job%s %s.",
                       lp_words_counted(result, "table_count", "table").text,
                       lp_words_count(result, "enabled_count").text, lp_json_count(jobs),
                       lp_json_count(jobs) == 1 ? "" : "s", is_dry_run ? "would run" : "ran");
    }
}
