/*
 * view_history.c: history, restore and repair, as people read them.
 */
#include "cli/views.h"

static const char *text_of(const lp_json *object, const char *key)
{
    return lp_json_text_or(object, key, "unknown");
}

static bool is_kind(const lp_json *entry, const char *kind)
{
    return strcmp(text_of(entry, "kind"), kind) == 0;
}

/* With milliseconds, so that a time can be copied into --timestamp and mean that version. */
static lp_words time_of(const lp_json *object, const char *key)
{
    lp_words words = {"unknown"};
    const char *text = lp_json_text_or(object, key, "");
    const char *clock = strchr(text, 'T');
    if (clock) {
        const int length = (int)strcspn(clock + 1, "+");
        const int whole = (int)strlen("00:00:00");
        snprintf(words.text, sizeof words.text, "%.*s %.*s%s", (int)(clock - text), text, length,
                 clock + 1, &".000"[LP_MAX(LP_MIN(length - whole, 4), 0)]);
    }
    return words;
}

static void add_counts(lp_grid *grid, const lp_json *entry, const char *added, const char *removed)
{
    if (lp_json_integer_or(entry, added, -1) == 0 && lp_json_integer_or(entry, removed, -1) == 0) {
        lp_grid_add(grid, "-");
        return;
    }
    lp_grid_add(grid, "+%s -%s",
                lp_json_get(entry, added) ? lp_words_count(entry, added).text : "?",
                lp_json_get(entry, removed) ? lp_words_count(entry, removed).text : "?");
}

static void add_headings(lp_grid *grid)
{
    static const char *const headings[] = {"Version", "Time (UTC)", "Operation",
                                           "Engine",  "Files",      "Rows"};
    for (size_t i = 0; i < LP_COUNT(headings); i++) {
        lp_grid_add(grid, "%s", headings[i]);
    }
}

static void add_commit(lp_grid *grid, const lp_json *entry)
{
    const bool is_version = lp_json_get(entry, "version") != NULL;
    lp_grid_add(grid, "%s", is_version ? lp_words_version(entry, "version") : "-");
    lp_grid_add(grid, "%s", time_of(entry, "timestamp").text);
    lp_grid_add(grid, "%s", text_of(entry, "operation"));
    /* Spark's runs on to name its connector. */
    const char *engine = text_of(entry, "engine");
    lp_grid_add(grid, "%.*s", (int)strcspn(engine, " "), engine);
    if (is_version) {
        add_counts(grid, entry, "files_added", "files_removed");
        add_counts(grid, entry, "rows_added", "rows_removed");
    } else {
        lp_grid_add(grid, "-");
        lp_grid_add(grid, "-");
    }
}

static void note(lp_buffer *notes, const char *first, const char *second)
{
    lp_buffer_format(notes, "%s%s%s", notes->len > 0 ? "; " : "", first, second);
}

static void note_vacuum(lp_buffer *notes, const lp_json *entry)
{
    const char *outcome = lp_json_text_or(entry, "outcome", "done");
    if (lp_json_get(entry, "files_deleted")) {
        note(notes, "deleted ", lp_words_counted(entry, "files_deleted", "file").text);
    }
    if (lp_json_integer_or(entry, "versions_expired", 0) > 0) {
        note(notes, "expired ", lp_words_counted(entry, "versions_expired", "version").text);
    }
    if (strcmp(outcome, "done") != 0) {
        note(notes, "outcome: ", outcome);
    }
}

static void note_refs(lp_buffer *notes, const lp_json *entry, const lp_json *refs)
{
    for (size_t i = 0; lp_json_get(entry, "version") && i < lp_json_count(refs); i++) {
        const lp_json *ref = lp_json_at(refs, i);
        if (strcmp(lp_words_version(ref, "version"), lp_words_version(entry, "version")) == 0) {
            note(notes, text_of(ref, "type"), " ");
            lp_buffer_text(notes, text_of(ref, "name"));
        }
    }
}

static void add_notes(lp_grid *grid, const lp_json *entry, const lp_json *refs)
{
    lp_buffer notes = {0};
    if (lp_json_boolean_or(entry, "current", false)) {
        note(&notes, "current", "");
    }
    note_refs(&notes, entry, refs);
    if (!lp_json_boolean_or(entry, "changes_data", true)) {
        note(&notes, "no data change", "");
    }
    if (!lp_json_boolean_or(entry, "ancestor", true)) {
        note(&notes, "not a known ancestor", "");
    }
    if (is_kind(entry, "rollback")) {
        note(&notes, "to ", lp_words_version(entry, "restored_version"));
    }
    note_vacuum(&notes, entry);
    if (lp_json_get(entry, "obstacle")) {
        note(&notes, text_of(entry, "obstacle"), "");
    }
    lp_grid_add(grid, "%s", lp_buffer_string(&notes));
    grid->failed |= notes.failed;
    lp_buffer_release(&notes);
}

void lp_view_history(const lp_json *result, bool succeeded, lp_screen *screen)
{
    const lp_json *entries = lp_json_get(result, "history");
    if (!succeeded) {
        return;
    }
    if (lp_json_count(entries) == 0) {
        lp_screen_line(screen, "The table has no version yet.");
        return;
    }
    lp_grid grid = {.layout = "rlllrrll"};
    add_headings(&grid);
    lp_grid_add(&grid, "Restorable");
    lp_grid_add(&grid, "Notes");
    int64_t shown = 0;
    for (size_t i = 0; i < lp_json_count(entries); i++) {
        const lp_json *entry = lp_json_at(entries, i);
        const lp_json *restorable = lp_json_get(entry, "restorable");
        shown += restorable != NULL;
        add_commit(&grid, entry);
        lp_grid_add(&grid, "%s", !restorable ? "-" : restorable->boolean ? "yes" : "no");
        add_notes(&grid, entry, lp_json_get(result, "refs"));
    }
    lp_grid_print(&grid, screen);
    if (shown < lp_json_integer_or(result, "version_count", 0)) {
        lp_screen_line(screen, "The table has %s in all.",
                       lp_words_counted(result, "version_count", "version").text);
    }
}

static void show_commits(const lp_json *commits, const char *fate, lp_screen *screen)
{
    const size_t count = lp_json_count(commits);
    if (count == 0) {
        return;
    }
    lp_screen_line(screen, "It %s %zu commit%s that changed data:", fate, count,
                   count == 1 ? "" : "s");
    lp_grid grid = {.layout = "rlllrr", .indent = 2};
    add_headings(&grid);
    for (size_t i = 0; i < count; i++) {
        add_commit(&grid, lp_json_at(commits, i));
    }
    lp_grid_print(&grid, screen);
}

static void show_time_asked(const lp_json *result, lp_screen *screen)
{
    if (lp_json_get(result, "timestamp") && lp_json_get(result, "restored_version")) {
        lp_screen_line(screen, "At %s UTC%s, the table was at version %s.",
                       time_of(result, "timestamp").text,
                       lp_json_boolean_or(result, "assumed_utc", false)
                           ? " (the time names no zone, so UTC is assumed)"
                           : "",
                       lp_words_version(result, "restored_version"));
    }
}

void lp_view_restore_preview(const lp_json *result, lp_screen *screen)
{
    show_time_asked(result, screen);
    const bool has_time = lp_json_text_or(result, "restored_committed_at", NULL) != NULL;
    lp_screen_line(screen, "Restore of %s from version %s to version %s (%s%s)",
                   text_of(result, "location"), lp_words_version(result, "version_before"),
                   lp_words_version(result, "restored_version"),
                   has_time ? time_of(result, "restored_committed_at").text : "its time is unknown",
                   has_time ? " UTC" : "");
    lp_screen_line(screen, "  Files back:  %s (%s)", lp_words_count(result, "files_restored").text,
                   lp_words_size(result, "bytes_restored").text);
    lp_screen_line(screen, "  Files out:   %s (%s), which stay in storage until a vacuum",
                   lp_words_count(result, "files_removed").text,
                   lp_words_size(result, "bytes_removed").text);
    lp_screen_line(screen, "  Rows:        %s before, %s after",
                   lp_words_count(result, "rows_before").text,
                   lp_words_count(result, "rows_after").text);
    lp_screen_line(screen, "  Checked:     %s, none missing",
                   lp_words_counted(result, "files_checked", "file").text);
    const lp_json *notes = lp_json_get(result, "notes");
    for (size_t i = 0; i < lp_json_count(notes); i++) {
        lp_screen_line(screen, "  Note:        %s", lp_json_as_text(lp_json_at(notes, i)));
    }
    if (lp_json_count(lp_json_get(result, "dropped")) == 0) {
        lp_screen_line(screen, "It drops no known commit that changed data.");
    }
    show_commits(lp_json_get(result, "dropped"), "drops", screen);
    show_commits(lp_json_get(result, "regained"), "brings back", screen);
}

void lp_view_restore(const lp_json *result, bool succeeded, lp_screen *screen)
{
    const lp_json *missing = lp_json_get(result, "missing");
    if (!succeeded) {
        for (size_t i = 0; i < lp_json_count(missing); i++) {
            lp_screen_line(screen, "missing: %s", text_of(lp_json_at(missing, i), "location"));
        }
        return;
    }
    if (!lp_json_boolean_or(result, "needed", true)) {
        show_time_asked(result, screen);
        lp_screen_line(screen, "Nothing to do: the table is as it was at version %s.",
                       lp_words_version(result, "restored_version"));
        return;
    }
    lp_view_restore_preview(result, screen);
    if (lp_json_boolean_or(result, "dry_run", false)) {
        lp_screen_line(screen, "Dry run: nothing was changed.");
        return;
    }
    lp_screen_line(screen, "Restored. The table is at version %s.",
                   lp_words_version(result, "version_after"));
    if (lp_json_get(result, "version_before")) {
        lp_screen_line(screen, "To undo this, restore --version %s.",
                       lp_words_version(result, "version_before"));
    }
}

void lp_view_repair_preview(const lp_json *result, lp_screen *screen)
{
    const lp_json *repair = lp_json_get(result, "repair");
    const lp_json *files = lp_json_get(repair, "files");
    lp_screen_line(screen, "The repair drops %s that cannot be found:",
                   lp_words_counted(repair, "file_count", "data file").text);
    lp_grid grid = {.layout = "rll", .indent = 2};
    lp_grid_add(&grid, "Rows");
    lp_grid_add(&grid, "Partition");
    lp_grid_add(&grid, "File");
    for (size_t i = 0; i < lp_json_count(files); i++) {
        const lp_json *file = lp_json_at(files, i);
        lp_grid_add(&grid, "%s", lp_words_count(file, "rows_lost").text);
        lp_grid_add(&grid, "%s", lp_words_partition(file));
        lp_grid_add(&grid, "%s", text_of(file, "location"));
    }
    lp_grid_print(&grid, screen);
    const bool is_bound = lp_json_get(repair, "rows_lost") &&
                          lp_json_boolean_or(repair, "rows_lost_is_upper_bound", false);
    lp_screen_line(screen, "Rows lost: %s%s", is_bound ? "at most " : "",
                   lp_words_count(repair, "rows_lost").text);
    if (lp_json_boolean_or(repair, "empties_table", false)) {
        lp_screen_line(screen, "These are all the table's files. If they were only moved, or their "
                               "disk is not mounted, mend that instead.");
    }
}

void lp_view_repair(const lp_json *result, lp_screen *screen)
{
    const lp_json *repair = lp_json_get(result, "repair");
    if (lp_json_boolean_or(result, "dry_run", false)) {
        lp_view_repair_preview(result, screen);
        lp_screen_line(screen, "Dry run: nothing was changed.");
    } else if (lp_json_boolean_or(repair, "changed", false)) {
        lp_view_repair_preview(result, screen);
        lp_screen_line(screen, "Repaired. The table is at version %s.",
                       lp_words_version(repair, "version_after"));
    }
}
