#include "cli/views.h"

static void show_contents(const lp_json *result, lp_screen *screen)
{
    const lp_json *keys = lp_json_get(result, "partition_columns");
    const size_t columns = lp_json_count(lp_json_get(result, "schema"));
    lp_view_label(screen, "Data");
    lp_screen_line(
        screen, "%s, %s, %s, %zu column%s", lp_words_counted(result, "file_count", "file").text,
        lp_words_size(result, "total_bytes").text,
        lp_words_counted(result, "row_count", "row").text, columns, columns == 1 ? "" : "s");
    if (lp_json_count(keys) > 0) {
        lp_view_label(screen, "Partitions");
        lp_screen_print(screen, "%s", lp_words_count(result, "partition_count").text);
        for (size_t i = 0; i < lp_json_count(keys); i++) {
            lp_screen_print(screen, "%s%s", i > 0 ? ", " : ", by ",
                            lp_json_as_text(lp_json_at(keys, i)));
        }
        lp_screen_newline(screen);
    }
    lp_view_label(screen, "Changes");
    lp_screen_line(screen, "%s added, %s changed, %s removed; %s opened",
                   lp_words_count(result, "files_added").text,
                   lp_words_count(result, "files_changed").text,
                   lp_words_count(result, "files_removed").text,
                   lp_words_counted(result, "files_opened", "file").text);
}

void lp_view_refresh(const lp_json *result, bool succeeded, lp_screen *screen)
{
    const char *outcome = lp_json_text_or(result, "outcome", "");
    const char *location = lp_json_text_or(result, "location", "the table");
    if (!succeeded || strcmp(outcome, "missing") == 0) {
        return;
    }
    if (strcmp(outcome, "forgotten") == 0) {
        lp_screen_line(screen, "Forgot the metadata of %s.", location);
    } else if (strcmp(outcome, "unknown") == 0) {
        lp_screen_line(screen, "Nothing has been gathered about %s.", location);
    } else {
        lp_screen_line(
            screen, "%s %s (%s)",
            strcmp(outcome, "unchanged") == 0 ? "No file has changed in" : "Refreshed", location,
            lp_json_text_or(result, "file_format", lp_json_text_or(result, "format", "")));
        show_contents(result, screen);
    }
}
