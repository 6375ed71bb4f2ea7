#include <stdlib.h>

#include "cli/views.h"

/* --json lists them all. */
enum { MOST_VALUES_SHOWN = 50 };

static void show_keys(const char *title, const lp_json *keys, lp_screen *screen)
{
    if (lp_json_count(keys) == 0) {
        return;
    }
    lp_view_label(screen, title);
    for (size_t i = 0; i < lp_json_count(keys); i++) {
        lp_screen_print(screen, "%s%s", i ? ", " : "", lp_json_as_text(lp_json_at(keys, i)));
    }
    lp_screen_newline(screen);
}

static void show_skipping(const lp_json *layout, lp_screen *screen)
{
    const lp_json *depth = lp_json_get(layout, "depth");
    const lp_json *keys = lp_json_get(layout, "keys");
    if (!depth) {
        return;
    }
    lp_view_label(screen, "Depth");
    lp_screen_line(screen, "%s on average, up to %s (1 means that no files overlap)", depth->text,
                   lp_words_count(layout, "greatest_depth").text);
    for (size_t i = 0; i < lp_json_count(keys); i++) {
        const lp_json *key = lp_json_at(keys, i);
        const lp_json *skipped = lp_json_get(key, "files_skipped");
        lp_view_label(screen, i ? "" : "Skipping");
        lp_screen_line(screen, "%.0f%% of files, for one value of %s",
                       skipped ? 100 * strtod(skipped->text, NULL) : 0,
                       lp_json_text_or(key, "column", ""));
    }
}

static void show_backlog(const lp_json *layout, const char *key, const char *remedy,
                         lp_screen *screen)
{
    if (lp_json_integer_or(layout, key, 0) > 0) {
        lp_view_label(screen, "To do");
        lp_screen_line(screen, "%s %s", lp_words_counted(layout, key, "file").text, remedy);
    }
}

void lp_view_layout_summary(const lp_json *layout, lp_screen *screen)
{
    const char *dynamic = lp_json_text_or(layout, "dynamic_partition", NULL);
    show_keys("Sort order", lp_json_get(layout, "sort_order"), screen);
    show_keys("Clustering", lp_json_get(layout, "cluster_by"), screen);
    if (dynamic) {
        const size_t count = lp_json_count(lp_json_get(layout, "standing_values"));
        lp_view_label(screen, "Dynamic");
        lp_screen_line(screen, "by %s; %zu %s alone", dynamic, count,
                       count == 1 ? "value stands" : "values stand");
    }
    show_skipping(layout, screen);
    show_backlog(layout, "files_to_arrange", "for optimize to arrange", screen);
    show_backlog(layout, "files_to_migrate", "of earlier partition specs, for optimize --migrate",
                 screen);
}

static void show_standing_values(const lp_json *values, lp_screen *screen)
{
    static const char *const headings[] = {"Value", "Files", "Size", "Rows"};
    const size_t count = lp_json_count(values);
    if (count == 0) {
        return;
    }
    lp_grid grid = {.layout = "lrrr", .indent = 2};
    for (size_t i = 0; i < LP_COUNT(headings); i++) {
        lp_grid_add(&grid, "%s", headings[i]);
    }
    for (size_t i = 0; i < LP_MIN(count, MOST_VALUES_SHOWN); i++) {
        const lp_json *value = lp_json_at(values, i);
        lp_grid_add(&grid, "%s", lp_json_text_or(value, "value", "(null)"));
        lp_grid_add(&grid, "%s", lp_words_count(value, "file_count").text);
        lp_grid_add(&grid, "%s", lp_words_size(value, "total_bytes").text);
        lp_grid_add(&grid, "%s", lp_words_count(value, "row_count").text);
    }
    lp_screen_newline(screen);
    lp_grid_print(&grid, screen);
    if (count > MOST_VALUES_SHOWN) {
        lp_screen_line(screen, "  and %zu more", count - MOST_VALUES_SHOWN);
    }
}

static void show_request(const char *title, const lp_json *result, lp_screen *screen)
{
    const lp_json *requested = lp_json_get(result, "requested");
    lp_screen_print(screen, "%s", title);
    for (size_t i = 0; i < lp_json_count(requested); i++) {
        lp_screen_print(screen, "%s%s", i ? "; " : ": ", lp_json_as_text(lp_json_at(requested, i)));
    }
    lp_screen_line(screen, ".");
}

void lp_view_layout_preview(const lp_json *result, lp_screen *screen)
{
    const char *upgrade = lp_json_text_or(result, "protocol_upgrade", NULL);
    show_request("To do", result, screen);
    if (upgrade) {
        lp_screen_paragraph(screen, 0, upgrade);
    }
}

void lp_view_layout(const lp_json *result, bool succeeded, lp_screen *screen)
{
    if (!succeeded) {
        return;
    }
    const bool has_request = lp_json_count(lp_json_get(result, "requested")) > 0;
    if (has_request && lp_json_boolean_or(result, "dry_run", false)) {
        lp_view_layout_preview(result, screen);
        lp_screen_line(screen, "Dry run: nothing was changed.");
        return;
    }
    if (lp_json_boolean_or(result, "changed", false)) {
        show_request("Done", result, screen);
        if (lp_json_get(result, "protocol_upgrade")) {
            lp_screen_line(screen, "The table's protocol was upgraded.");
        }
    } else if (has_request) {
        lp_screen_line(screen, "The table already has that layout.");
    }
    const lp_json *layout = lp_json_get(result, "layout");
    if (layout) {
        lp_view_label(screen, "Table");
        lp_screen_line(screen, "%s", lp_json_text_or(result, "location", ""));
        lp_view_label(screen, "Partitions");
        if (!lp_view_partition_fields(result, "by ", screen)) {
            lp_screen_print(screen, "none");
        }
        lp_screen_newline(screen);
        lp_view_layout_summary(layout, screen);
        show_standing_values(lp_json_get(layout, "standing_values"), screen);
    }
}

bool lp_view_partition_fields(const lp_json *result, const char *lead, lp_screen *screen)
{
    const lp_json *fields = lp_json_get(result, "partition_by");
    size_t shown = 0;
    for (size_t i = 0; i < lp_json_count(fields); i++) {
        const lp_json *field = lp_json_at(fields, i);
        const char *transform = lp_json_text_or(field, "transform", "");
        const char *source = lp_json_text_or(field, "source", lp_json_text_or(field, "name", ""));
        const int name = (int)strcspn(transform, "[");
        if (strcmp(transform, "void") == 0) {
            continue;
        }
        lp_screen_print(screen, "%s", shown++ ? ", " : lead);
        if (strcmp(transform, "identity") == 0) {
            lp_screen_print(screen, "%s", source);
        } else if (transform[name]) {
            lp_screen_print(screen, "%.*s(%ld, %s)", name, transform,
                            strtol(transform + name + 1, NULL, 10), source);
        } else {
            lp_screen_print(screen, "%s(%s)", transform, source);
        }
    }
    return shown > 0;
}
