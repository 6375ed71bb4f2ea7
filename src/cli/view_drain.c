#include "cli/views.h"

enum { MOST_LINES = 10 };

static void show_kept(const lp_json *result, lp_screen *screen)
{
    const lp_json *kept = lp_json_get(result, "kept");
    if (lp_json_count(kept) == 0) {
        return;
    }
    lp_screen_line(screen,
                   "Left in staging, %s:", lp_words_counted(result, "kept_count", "file").text);
    for (size_t i = 0; i < LP_MIN(lp_json_count(kept), MOST_LINES); i++) {
        const lp_json *file = lp_json_at(kept, i);
        lp_screen_line(screen, "  %s: %s", lp_json_text_or(file, "location", ""),
                       lp_json_text_or(file, "reason", ""));
    }
    if (lp_json_count(kept) > MOST_LINES) {
        lp_screen_line(screen, "  and more, which --json lists");
    }
}

void lp_view_drain(const lp_json *result, bool succeeded, lp_screen *screen)
{
    const bool dry_run = lp_json_boolean_or(result, "dry_run", false);
    const lp_words files = lp_words_counted(result, "files_taken", "staged file");
    const lp_words size = lp_words_size(result, "bytes_taken");
    if (lp_json_integer_or(result, "receipts_finished", 0) > 0) {
        lp_screen_line(screen, "%s the files that an earlier run had moved already.",
                       dry_run ? "Would remove from staging" : "Removed from staging");
    }
    if (lp_json_boolean_or(result, "changed", false)) {
        lp_screen_line(screen, "Moved %s from %s (%s) into %s (%s), as version %s.",
                       lp_words_counted(result, "rows_written", "row").text, files.text, size.text,
                       lp_words_counted(result, "files_added", "file").text,
                       lp_words_size(result, "bytes_added").text,
                       lp_words_version(result, "version_after"));
    } else if (succeeded && lp_json_integer_or(result, "files_taken", 0) > 0) {
        lp_screen_line(screen, "Would move %s (%s) into %s.", files.text, size.text,
                       lp_json_text_or(result, "location", ""));
    } else if (succeeded) {
        lp_screen_line(screen, "Nothing to move from %s.", lp_json_text_or(result, "staging", ""));
    }
    if (lp_json_boolean_or(result, "verified", false)) {
        lp_screen_line(screen, "Every row was read back and compared.");
    }
    show_kept(result, screen);
    if (succeeded && dry_run) {
        lp_screen_line(screen, "Dry run: nothing was changed.");
    }
}
