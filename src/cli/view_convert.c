#include "cli/views.h"

enum { MOST_SKIPPED_SHOWN = 10 };

static void show_skipped(const lp_json *result, lp_screen *screen)
{
    const lp_json *skipped = lp_json_get(result, "skipped");
    const size_t count = lp_json_count(skipped);
    if (count > 0) {
        lp_screen_line(screen,
                       "Left out %s%s:", lp_words_counted(result, "skipped_count", "file").text,
                       count > MOST_SKIPPED_SHOWN ? ", among them" : "");
    }
    for (size_t i = 0; i < LP_MIN(count, MOST_SKIPPED_SHOWN); i++) {
        const lp_json *file = lp_json_at(skipped, i);
        lp_screen_line(screen, "  %s: %s", lp_json_text_or(file, "location", ""),
                       lp_json_text_or(file, "reason", ""));
    }
}

void lp_view_convert(const lp_json *result, bool succeeded, lp_screen *screen)
{
    if (!succeeded) {
        return;
    }
    const bool is_dry_run = lp_json_boolean_or(result, "dry_run", false);
    const bool changed = lp_json_boolean_or(result, "changed", false);
    const char *location = lp_json_text_or(result, "location", "");
    const char *name = lp_json_text_or(result, "name", NULL);
    const char *table = strcmp(lp_json_text_or(result, "format", ""), "delta") == 0
                            ? "a Delta table"
                            : "an Iceberg table";
    if (!lp_json_get(result, "file_count") || !(changed || is_dry_run)) {
        lp_screen_line(screen, "%s is %s already.", location, table);
    } else {
        lp_screen_print(screen, "%s %s %s of %s (%s, %s)", is_dry_run ? "Would make" : "Made",
                        location, table, lp_words_counted(result, "file_count", "file").text,
                        lp_words_counted(result, "row_count", "row").text,
                        lp_words_size(result, "total_bytes").text);
        const lp_json *keys = lp_json_get(result, "partition_columns");
        for (size_t i = 0; i < lp_json_count(keys); i++) {
            lp_screen_print(screen, ", %s%s", i == 0 ? "partitioned by " : "",
                            lp_json_as_text(lp_json_at(keys, i)));
        }
        lp_screen_line(screen, ".");
        show_skipped(result, screen);
    }
    if (name && !is_dry_run) {
        lp_screen_line(screen, "Its name is %s.", name);
    }
}
