#include <stdlib.h>

#include "cli/views.h"

/* Of a list that may be long. A dry run and --json show more. */
enum { MOST_LINES = 10 };

static int64_t number(const lp_json *object, const char *key)
{
    return lp_json_integer_or(object, key, 0);
}

static void show_omitted(int64_t count, lp_screen *screen)
{
    char text[LP_UNIT_TEXT_SIZE];
    if (count > 0) {
        lp_screen_line(screen, "  and %s more", lp_format_count(count, text));
    }
}

static void show_plan(const lp_json *result, lp_screen *screen)
{
    static const char *const headings[] = {"Partition", "Task", "Files", "Size", "New files"};
    const lp_json *tasks = lp_json_get(result, "tasks");
    if (lp_json_count(tasks) == 0) {
        lp_screen_line(screen, "No data file would be rewritten.");
        return;
    }
    lp_screen_line(screen, "Would rewrite %s (%s) into about %s, aiming at %s each:",
                   lp_words_counted(result, "files_removed", "file").text,
                   lp_words_size(result, "bytes_removed").text,
                   lp_words_count(result, "files_added").text,
                   lp_words_size(result, "target_size").text);
    lp_grid grid = {.layout = "llrrr", .indent = 2};
    for (size_t i = 0; i < LP_COUNT(headings); i++) {
        lp_grid_add(&grid, "%s", headings[i]);
    }
    for (size_t i = 0; i < lp_json_count(tasks); i++) {
        const lp_json *task = lp_json_at(tasks, i);
        lp_grid_add(&grid, "%s", lp_words_partition(task));
        lp_grid_add(&grid, "%s", lp_json_text_or(task, "reason", ""));
        lp_grid_add(&grid, "%s", lp_words_count(task, "input_files").text);
        lp_grid_add(&grid, "%s", lp_words_size(task, "input_bytes").text);
        lp_grid_add(&grid, "%s", lp_words_count(task, "expected_files").text);
    }
    lp_grid_print(&grid, screen);
}

/* Rows that are reordered move through none of these steps. */
static void show_pages(const lp_json *pages, lp_screen *screen)
{
    if (number(pages, "copied") || number(pages, "remapped") || number(pages, "repacked") ||
        number(pages, "converted")) {
        lp_screen_line(screen, "  Pages    %s copied, %s remapped, %s repacked, %s converted",
                       lp_words_count(pages, "copied").text, lp_words_count(pages, "remapped").text,
                       lp_words_count(pages, "repacked").text,
                       lp_words_count(pages, "converted").text);
    }
}

static void show_change(const lp_json *result, lp_screen *screen)
{
    const lp_json *seconds = lp_json_get(result, "seconds");
    char duration[LP_UNIT_TEXT_SIZE];
    lp_format_duration(seconds ? (int64_t)(1000 * strtod(seconds->text, NULL)) : 0, duration);
    lp_screen_line(screen, "Rewrote %s (%s) into %s (%s) in %s.",
                   lp_words_counted(result, "files_removed", "file").text,
                   lp_words_size(result, "bytes_removed").text,
                   lp_words_count(result, "files_added").text,
                   lp_words_size(result, "bytes_added").text, duration);
    lp_screen_line(screen, "  Table    %s (%s) -> %s (%s)",
                   lp_words_counted(result, "files_before", "file").text,
                   lp_words_size(result, "bytes_before").text,
                   lp_words_counted(result, "files_after", "file").text,
                   lp_words_size(result, "bytes_after").text);
    lp_screen_line(screen, "  Rows     %s written%s", lp_words_count(result, "rows_written").text,
                   lp_json_boolean_or(result, "verified", false) ? ", and all verified" : "");
    if (number(result, "rows_deleted") > 0 || number(result, "delete_files_removed") > 0) {
        lp_screen_line(screen, "  Deletes  %s dropped, %s retired",
                       lp_words_counted(result, "rows_deleted", "row").text,
                       lp_words_counted(result, "delete_files_removed", "delete file").text);
    }
    show_pages(lp_json_get(result, "pages"), screen);
    if (!lp_json_get(result, "output")) {
        lp_screen_line(screen, "  Version  %s -> %s", lp_words_version(result, "version_before"),
                       lp_words_version(result, "version_after"));
    }
}

static void show_conflicts(const lp_json *result, lp_screen *screen)
{
    const int64_t count = number(result, "conflict_count");
    if (count == 0) {
        return;
    }
    lp_screen_line(screen, "Dropped %s that another writer got in the way of:",
                   lp_words_counted(result, "conflict_count", "task").text);
    const lp_json *tasks = lp_json_get(result, "tasks");
    int64_t shown = 0;
    for (size_t i = 0; i < lp_json_count(tasks) && shown < MOST_LINES; i++) {
        const lp_json *task = lp_json_at(tasks, i);
        const char *conflict = lp_json_text_or(task, "conflict", NULL);
        if (conflict) {
            lp_screen_line(screen, "  %s: %s", lp_words_partition(task), conflict);
            shown++;
        }
    }
    show_omitted(count - shown, screen);
}

/* A list of things, each with a reason. */
static void show_reasons(const char *title, const lp_json *list, int64_t total, size_t most,
                         lp_screen *screen)
{
    const size_t shown = LP_MIN(lp_json_count(list), most);
    if (shown == 0) {
        return;
    }
    lp_screen_line(screen, "%s:", title);
    for (size_t i = 0; i < shown; i++) {
        const lp_json *item = lp_json_at(list, i);
        lp_screen_line(screen, "  %s: %s",
                       lp_json_text_or(item, "location", lp_words_partition(item)),
                       lp_json_text_or(item, "reason", ""));
    }
    show_omitted(total - (int64_t)shown, screen);
}

static void show_metadata(const lp_json *result, lp_screen *screen)
{
    const lp_json *metadata = lp_json_get(result, "metadata");
    if (lp_json_boolean_or(metadata, "changed", false)) {
        lp_screen_line(screen, "Tidied the %s: %s -> %s.", lp_json_text_or(metadata, "kind", ""),
                       lp_words_count(metadata, "files_removed").text,
                       lp_words_count(metadata, "files_added").text);
    } else if (metadata) {
        lp_screen_line(screen, "Metadata: %s.", lp_json_text_or(metadata, "note", "in order"));
    }
}

void lp_view_optimize(const lp_json *result, bool succeeded, lp_screen *screen)
{
    const bool dry_run = lp_json_boolean_or(result, "dry_run", false);
    const bool looked_at_data = lp_json_get(result, "files_before") != NULL;
    if (number(result, "commit_count") > 0) {
        show_change(result, screen);
    } else if (succeeded && looked_at_data && dry_run) {
        show_plan(result, screen);
    } else if (succeeded && looked_at_data) {
        lp_screen_line(screen, "Nothing to rewrite among %s (%s).",
                       lp_words_counted(result, "files_before", "file").text,
                       lp_words_size(result, "bytes_before").text);
    }
    show_conflicts(result, screen);
    if (!succeeded) {
        return;
    }
    if (!dry_run && lp_json_get(result, "output")) {
        lp_screen_line(screen, "The copy is in %s; the folder itself is as it was.",
                       lp_json_text_or(result, "output", ""));
    }
    const size_t most = dry_run ? SIZE_MAX : MOST_LINES;
    const lp_json *skipped = lp_json_get(result, "skipped");
    show_reasons("Partitions skipped", skipped, (int64_t)lp_json_count(skipped), most, screen);
    show_reasons("Files left as they are", lp_json_get(result, "kept"),
                 number(result, "kept_count"), most, screen);
    if (lp_json_boolean_or(result, "limited", false)) {
        lp_screen_line(screen, "There is more to do than --max-bytes allows: run it again.");
    }
    show_metadata(result, screen);
    if (dry_run) {
        lp_screen_line(screen, "Dry run: nothing was changed.");
    }
}
