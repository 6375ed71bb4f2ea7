#include <errno.h>

#include "cli/views.h"

/* A plan and its results are read by programs, so they are JSON with or without --json. */
void lp_view_as_json(const lp_json *value, lp_screen *screen)
{
    lp_buffer text = {0};
    lp_error unused;
    if (lp_json_write(value, LP_JSON_COMPACT, &text, &unused) == LP_OK) {
        lp_screen_write(screen, lp_buffer_bytes(&text));
        lp_screen_newline(screen);
        lp_screen_flush(screen);
    } else {
        screen->error = ENOMEM;
    }
    lp_buffer_release(&text);
}

void lp_view_plan(const lp_json *result, bool succeeded, lp_screen *screen)
{
    if (succeeded) {
        lp_view_as_json(result, screen);
    }
}

void lp_view_commit(const lp_json *result, bool succeeded, lp_screen *screen)
{
    static const char *const outcomes[][2] = {
        {"committed_earlier", "committed earlier"},
        {"kept", "with nothing to replace"},
        {"conflict", "dropped for another writer's change"},
        {"pending", "still to be committed"},
    };
    if (!succeeded) {
        return;
    }
    if (lp_json_integer_or(result, "files_removed", 0) > 0) {
        lp_screen_line(
            screen, "Replaced %s (%s) by %s (%s); the table is at version %s.",
            lp_words_counted(result, "files_removed", "file").text,
            lp_words_size(result, "bytes_removed").text, lp_words_count(result, "files_added").text,
            lp_words_size(result, "bytes_added").text, lp_words_version(result, "version_after"));
    } else {
        lp_screen_line(screen, "No file was replaced.");
    }
    if (lp_json_integer_or(result, "kept_count", 0) > 0) {
        lp_screen_line(screen, "%s left in place; --json says why.",
                       lp_words_counted(result, "kept_count", "file").text);
    }
    const lp_json *tasks = lp_json_get(result, "tasks");
    for (size_t i = 0; i < LP_COUNT(outcomes); i++) {
        size_t count = 0;
        for (size_t k = 0; k < lp_json_count(tasks); k++) {
            count +=
                strcmp(lp_json_text_or(lp_json_at(tasks, k), "status", ""), outcomes[i][0]) == 0;
        }
        if (count > 0) {
            lp_screen_line(screen, "Tasks %s: %zu.", outcomes[i][1], count);
        }
    }
}
