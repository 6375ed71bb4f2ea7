#include "cli/views.h"

/* Of a list that may be long. --json has all of it. */
enum { MOST_LINES = 8 };

static int64_t number(const lp_json *object, const char *key)
{
    return lp_json_integer_or(object, key, 0);
}

/* "7 days of", or the word that stands for that when there is no time at all. */
static lp_words span_of(const lp_json *object, const char *key, const char *none)
{
    lp_words words;
    char text[LP_UNIT_TEXT_SIZE];
    const int64_t milliseconds = number(object, key);
    snprintf(words.text, sizeof words.text, "%s%s",
             milliseconds > 0 ? lp_format_duration(milliseconds, text) : none,
             milliseconds > 0 ? " of" : "");
    return words;
}

/* To the second, from "2026-10-01T12:00:00.5+00:00". */
static lp_words in_utc(const lp_json *object, const char *key)
{
    lp_words words = {"at an unknown time"};
    const char *text = lp_json_text_or(object, key, "");
    const char *clock = strchr(text, 'T');
    if (clock) {
        snprintf(words.text, sizeof words.text, "%.*s %.8s UTC", (int)(clock - text), text,
                 clock + 1);
    }
    return words;
}

static void show_omitted(size_t count, lp_screen *screen)
{
    char text[LP_UNIT_TEXT_SIZE];
    if (count > 0) {
        lp_screen_line(screen, "  and %s more", lp_format_count((int64_t)count, text));
    }
}

static void show_settings(const lp_json *result, lp_screen *screen)
{
    lp_screen_line(screen, "Vacuum of %s", lp_json_text_or(result, "location", ""));
    if (lp_json_get(result, "retention_ms")) {
        lp_screen_line(screen, "  Keeps    %s history (since %s), and at least %s",
                       span_of(result, "retention_ms", "no").text,
                       in_utc(result, "retained_since").text,
                       lp_words_counted(result, "keep_last", "version").text);
    }
    if (lp_json_get(result, "orphan_age_ms")) {
        lp_screen_line(screen, "  Orphans  go at %s age",
                       span_of(result, "orphan_age_ms", "any").text);
    }
    lp_screen_newline(screen);
}

static const char *kind_in_words(const char *kind)
{
    static const char *const words[][2] = {
        {"data", "Data files"},
        {"deletes", "Delete files and vectors"},
        {"change_data", "Change data"},
        {"statistics", "Statistics"},
        {"manifest", "Manifests"},
        {"manifest_list", "Manifest lists"},
        {"metadata", "Old metadata files"},
        {"log", "Log entries"},
        {"checkpoint", "Checkpoints"},
        {"orphan", "Orphans"},
        {"checksum", "Checksums"},
    };
    for (size_t i = 0; i < LP_COUNT(words); i++) {
        if (strcmp(words[i][0], kind) == 0) {
            return words[i][1];
        }
    }
    return kind;
}

static void add_amount(lp_grid *grid, const char *label, const lp_json *amount)
{
    lp_grid_add(grid, "%s", label);
    lp_grid_add(grid, "%s", lp_words_counted(amount, "file_count", "file").text);
    lp_grid_add(grid, "%s", lp_words_size(amount, "total_bytes").text);
}

static void show_files(const lp_json *result, bool is_plan, lp_screen *screen)
{
    if (number(result, "file_count") == 0) {
        lp_screen_line(screen, is_plan ? "No file would be deleted." : "No file was deleted.");
        return;
    }
    lp_screen_line(screen, "%s %s (%s):", is_plan ? "Would delete" : "Deleted",
                   lp_words_counted(result, "file_count", "file").text,
                   lp_words_size(result, "total_bytes").text);
    const lp_json *kinds = lp_json_get(result, "kinds");
    lp_grid grid = {.layout = "lrr", .indent = 2};
    for (size_t i = 0; i < lp_json_count(kinds); i++) {
        const lp_json *kind = lp_json_at(kinds, i);
        add_amount(&grid, kind_in_words(lp_json_text_or(kind, "kind", "")), kind);
    }
    lp_grid_print(&grid, screen);
}

/* Of many, the oldest and the newest: the newest are the ones that somebody may still want. */
static void show_expired(const lp_json *versions, bool is_plan, lp_screen *screen)
{
    const size_t count = lp_json_count(versions);
    char text[LP_UNIT_TEXT_SIZE];
    if (count == 0) {
        return;
    }
    lp_screen_line(screen, "%s version%s %s:", lp_format_count((int64_t)count, text),
                   count == 1 ? "" : "s",
                   is_plan ? "would stop being restorable" : "can no longer be restored");
    lp_grid grid = {.layout = "rl", .indent = 2};
    for (size_t i = 0; i < count; i++) {
        if (count > MOST_LINES && i == MOST_LINES / 2) {
            lp_grid_add(&grid, "...");
            lp_grid_add(&grid, "%s more", lp_format_count((int64_t)(count - MOST_LINES), text));
            i = count - MOST_LINES / 2;
        }
        const lp_json *version = lp_json_at(versions, i);
        lp_grid_add(&grid, "%s", lp_words_version(version, "version"));
        lp_grid_add(&grid, "%s", in_utc(version, "committed_at").text);
    }
    lp_grid_print(&grid, screen);
}

static void show_versions(const lp_json *result, bool is_plan, lp_screen *screen)
{
    show_expired(lp_json_get(result, "expired_versions"), is_plan, screen);
    const lp_json *refs = lp_json_get(result, "expired_refs");
    for (size_t i = 0; i < lp_json_count(refs); i++) {
        lp_screen_line(screen, "The branch or tag '%s' is past its maximum age, and %s removed.",
                       lp_json_as_text(lp_json_at(refs, i)), is_plan ? "would be" : "was");
    }
    if (lp_json_get(result, "oldest_version")) {
        lp_screen_line(screen, "The oldest version that stays restorable is %s (%s).",
                       lp_words_version(result, "oldest_version"),
                       in_utc(result, "oldest_committed_at").text);
    }
}

static void show_upcoming(const lp_json *days, lp_screen *screen)
{
    const size_t shown = LP_MIN(lp_json_count(days), MOST_LINES);
    if (shown == 0) {
        return;
    }
    lp_screen_line(screen, "More becomes eligible by:");
    lp_grid grid = {.layout = "lrr", .indent = 2};
    for (size_t i = 0; i < shown; i++) {
        const lp_json *day = lp_json_at(days, i);
        add_amount(&grid, in_utc(day, "eligible_at").text, day);
    }
    lp_grid_print(&grid, screen);
    show_omitted(lp_json_count(days) - shown, screen);
}

static void show_reasons(const char *title, const lp_json *list, size_t total, lp_screen *screen)
{
    const size_t shown = LP_MIN(lp_json_count(list), MOST_LINES);
    if (shown == 0) {
        return;
    }
    lp_screen_line(screen, "%s:", title);
    for (size_t i = 0; i < shown; i++) {
        const lp_json *item = lp_json_at(list, i);
        const char *location = lp_json_text_or(item, "location", "");
        const char *reason = lp_json_text_or(item, "reason", "");
        const bool names_it = strstr(reason, location) != NULL;
        lp_screen_line(screen, "  %s%s%s", names_it ? "" : location, names_it ? "" : ": ", reason);
    }
    show_omitted(total - shown, screen);
}

static void show(const lp_json *result, bool is_plan, lp_screen *screen)
{
    show_settings(result, screen);
    show_files(result, is_plan, screen);
    show_versions(result, is_plan, screen);
    show_upcoming(lp_json_get(result, "upcoming"), screen);
    show_reasons("Left alone", lp_json_get(result, "kept"), (size_t)number(result, "kept_count"),
                 screen);
}

void lp_view_vacuum_preview(const lp_json *result, lp_screen *screen)
{
    show(result, true, screen);
}

void lp_view_vacuum(const lp_json *result, bool succeeded, lp_screen *screen)
{
    const lp_json *failed = lp_json_get(result, "failed");
    const bool dry_run = lp_json_boolean_or(result, "dry_run", false);
    if (!succeeded && !lp_json_boolean_or(result, "changed", false) && lp_json_count(failed) == 0) {
        return;
    }
    show(result, dry_run, screen);
    if (dry_run) {
        lp_screen_line(screen, "Dry run: nothing was changed. --json lists every file.");
        return;
    }
    if (number(result, "spared_count") > 0) {
        lp_screen_line(screen, "Spared %s that the table came to need meanwhile.",
                       lp_words_counted(result, "spared_count", "file").text);
    }
    show_reasons("Could not be deleted", failed, lp_json_count(failed), screen);
    lp_screen_line(screen, "Recorded in %s", lp_json_text_or(result, "audit_log", ""));
}
