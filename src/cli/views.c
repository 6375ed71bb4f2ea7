#include "cli/views.h"

#include <assert.h>

#include "cli/demo.h"
#include "cli/generate.h"
#include "cli/sql_command.h"
#include "mcp/command.h"
#include "ops/registry.h"
#include "server/commands.h"
#include "service/auto.h"

static lp_words put_in_words(const lp_json *object, const char *key,
                             const char *(*format)(int64_t, char[LP_UNIT_TEXT_SIZE]))
{
    lp_words words = {"unknown"};
    int64_t value;
    if (lp_json_as_integer(lp_json_get(object, key), &value)) {
        format(value, words.text);
    }
    return words;
}

lp_words lp_words_count(const lp_json *object, const char *key)
{
    return put_in_words(object, key, lp_format_count);
}

lp_words lp_words_size(const lp_json *object, const char *key)
{
    return put_in_words(object, key, lp_format_size);
}

lp_words lp_words_counted(const lp_json *object, const char *key, const char *noun)
{
    lp_words words = lp_words_count(object, key);
    const size_t used = strlen(words.text);
    snprintf(words.text + used, sizeof words.text - used, " %s%s", noun,
             lp_json_integer_or(object, key, 0) == 1 ? "" : "s");
    return words;
}

const char *lp_words_version(const lp_json *object, const char *key)
{
    const lp_json *version = lp_json_get(object, key);
    return version ? version->text : "none";
}

const char *lp_words_partition(const lp_json *object)
{
    const char *partition = lp_json_text_or(object, "partition", "");
    return partition[0] ? partition : "(unpartitioned)";
}

void lp_view_label(lp_screen *screen, const char *text)
{
    lp_screen_print(screen, "%-12s", text);
}

static void show_location(const lp_json *row, lp_screen *screen)
{
    lp_screen_write(screen, lp_cursor_of_text(lp_json_text_or(row, "location", "")));
    lp_screen_newline(screen);
}

static void show_check(const lp_json *result, bool succeeded, lp_screen *screen)
{
    const lp_json *problems = lp_json_get(result, "problems");
    for (size_t i = 0; i < lp_json_count(problems); i++) {
        const lp_json *problem = lp_json_at(problems, i);
        lp_screen_line(screen, "%s: %s", lp_json_text_or(problem, "problem", ""),
                       lp_json_text_or(problem, "location", ""));
        lp_screen_line(screen, "  %s", lp_json_text_or(problem, "detail", ""));
    }
    if (lp_json_integer_or(lp_json_get(result, "repair"), "file_count", 0) > 0) {
        lp_view_repair(result, screen);
    } else if (succeeded && strcmp(lp_json_text_or(result, "format", ""), "folder") == 0) {
        lp_screen_line(screen, "Checked %s: no problems.",
                       lp_words_counted(result, "file_count", "data file").text);
    } else if (succeeded) {
        lp_screen_line(screen, "Checked %s and %s of version %s: no problems.",
                       lp_words_counted(result, "file_count", "data file").text,
                       lp_words_counted(result, "delete_file_count", "delete file").text,
                       lp_words_version(result, "version"));
    }
    const char *digest = lp_json_text_or(result, "digest", NULL);
    if (digest) {
        lp_screen_line(screen, "Digest of %s: %s",
                       lp_words_counted(result, "live_rows", "row").text, digest);
    }
}

static void show_demo(const lp_json *result, bool succeeded, lp_screen *screen)
{
    if (!succeeded) {
        return;
    }
    const char *location = lp_json_text_or(result, "location", "");
    if (!lp_json_get(result, "format")) {
        lp_screen_line(screen, "The lake is yours to try commands on, and to delete: %s", location);
        return;
    }
    lp_screen_line(screen, "Made a sample %s table, as a streaming job leaves one, in %s",
                   lp_json_text_or(result, "format", ""), location);
    lp_screen_newline(screen);
    lp_screen_line(screen, "== Before ==");
    lp_view_file_sizes(lp_json_get(result, "before"), screen);
    lp_screen_newline(screen);
    lp_screen_line(screen, "== lakepack optimize --verify ==");
    lp_view_optimize(lp_json_get(result, "optimize"), true, screen);
    lp_screen_newline(screen);
    lp_screen_line(screen, "== After ==");
    lp_view_file_sizes(lp_json_get(result, "after"), screen);
    lp_screen_newline(screen);
    lp_screen_line(screen, "The table is yours to try commands on, and to delete: %s", location);
}

static void show_alteration(const lp_json *result, bool succeeded, lp_screen *screen)
{
    if (succeeded && lp_json_boolean_or(result, "dry_run", false)) {
        lp_screen_line(screen, "The change is possible. Nothing was committed.");
    } else if (succeeded) {
        lp_screen_line(screen, lp_json_boolean_or(result, "changed", false)
                                   ? "The table was altered."
                                   : "The table is so already.");
    }
}

static void show_text(const lp_json *result, bool succeeded, lp_screen *screen)
{
    const char *text = succeeded ? lp_json_text_or(result, "text", "") : "";
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        lp_screen_line(screen, "%.*s", (int)(end - text), text);
    }
}

static const lp_view views[] = {
    {&lp_describe_operation, .show = lp_view_describe},
    {&lp_files_operation, .show_row = show_location},
    {&lp_advise_operation, .show = lp_view_advise},
    {&lp_optimize_operation, .show = lp_view_optimize},
    {&lp_vacuum_operation, .show = lp_view_vacuum, .preview = lp_view_vacuum_preview},
    {&lp_refresh_operation, .show = lp_view_refresh},
    {&lp_history_operation, .show = lp_view_history},
    {&lp_restore_operation, .show = lp_view_restore, .preview = lp_view_restore_preview},
    {&lp_layout_operation, .show = lp_view_layout, .preview = lp_view_layout_preview},
    {&lp_convert_operation, .show = lp_view_convert},
    {&lp_alter_operation, .show = show_alteration},
    {&lp_check_operation, .show = show_check, .preview = lp_view_repair_preview},
    {.operation = &lp_sql_operation}, /* it prints as it goes */
    {&lp_auto_operation, .show = lp_view_auto},
    {&lp_serve_operation, .show = lp_view_serve},
    {.operation = &lp_mcp_operation},
    {&lp_token_operation, .show = lp_view_token},
    {&lp_drain_operation, .show = lp_view_drain},
    {&lp_plan_operation, .show = lp_view_plan},
    {&lp_work_operation, .show_row = lp_view_as_json},
    {&lp_commit_operation, .show = lp_view_commit},
    {&lp_demo_operation, .show = show_demo},
    {&lp_generate_operation, .show = show_text},
};

const lp_view *lp_view_of(const lp_operation *operation)
{
    const lp_view *view = views;
    while (view->operation != operation) {
        view++;
        assert(view < views + LP_COUNT(views));
    }
    return view;
}
