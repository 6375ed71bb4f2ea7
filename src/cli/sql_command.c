#include "cli/sql_command.h"

#include <errno.h>
#include <unistd.h>

#include "base/limit.h"
#include "base/utf8.h"
#include "ops/call.h"

enum { STATEMENTS, SCRIPT_FILE, FORMAT, FORCE, READ_ONLY };
enum { JSON_FORMAT = LP_FORMAT_CSV + 1, READ_SIZE = 1 << 16, LARGEST_SCRIPT = 16 * LP_MB };

static const lp_parameter parameters[] = {
    [STATEMENTS] = {"statements", LP_PARAMETER_TEXT, "STATEMENTS",
                    "What to run, separated by semicolons", .positional = true},
    [SCRIPT_FILE] = {"file", LP_PARAMETER_TEXT, "FILE",
                     "Or run this script (also -f); - is standard input"},
    [FORMAT] = {"format", LP_PARAMETER_CHOICE, .help = "How results are printed",
                .default_value = "table",
                .choices = (const char *const[]){"table", "csv", "json", NULL}},
    [FORCE] = {"force", LP_PARAMETER_FLAG, .help = "Lift every statement's retention guard"},
    [READ_ONLY] = {"read_only", LP_PARAMETER_FLAG,
                   .help = "Refuse a script that would change anything"},
    {0},
};

static const lp_result_column columns[] = {
    {"statements", LP_COLUMN_LIST, "Each that succeeded, with its columns and rows"},
    {0},
};

static void show_plan(const lp_json *plan, lp_screen *screen)
{
    for (size_t i = 0; i < lp_json_count(plan); i++) {
        const lp_json *arguments = lp_json_get(lp_json_at(plan, i), "arguments");
        lp_screen_print(screen, "Plan: %s", lp_json_text_or(lp_json_at(plan, i), "command", ""));
        for (size_t k = 0; k < lp_json_count(arguments); k++) {
            const lp_json_member *argument = &arguments->members.items[k];
            lp_screen_print(screen, "%s %s = %s", k ? "," : " with", argument->key,
                            argument->value->text);
        }
        lp_screen_newline(screen);
    }
}

static void show(lp_sql_console *console, const lp_json *statement)
{
    lp_screen *out = &console->printer->out;
    const bool has_columns = lp_json_count(lp_json_get(statement, "columns")) > 0;
    const bool is_explained =
        console->format == LP_FORMAT_TABLE && lp_json_boolean_or(statement, "dry_run", false);
    if ((console->printer->quiet && lp_json_boolean_or(statement, "writes", false)) ||
        !(has_columns || is_explained)) {
        return;
    }
    if (console->results_shown++ > 0) {
        lp_screen_newline(out);
    }
    if (has_columns) {
        (console->format == LP_FORMAT_CSV ? lp_sql_print_csv : lp_sql_print_table)(statement, out);
    }
    if (is_explained) {
        show_plan(lp_json_get(statement, "plan"), out);
        lp_screen_line(out, "This was a dry run: nothing was changed.");
    }
}

/* A closed output does not stop a script: half a night's maintenance must not pass for success. */
static lp_status print_statement(lp_row_sink *sink, const lp_json *statement, lp_error *err)
{
    lp_sql_console *console = (lp_sql_console *)sink;
    lp_printer *printer = console->printer;
    lp_progress *shown = printer->bar->progress;
    (void)err;
    console->has_run_any = true;
    lp_progress_bar_stop(printer->bar);
    if (printer->json) {
        (void)printer->sink.accept(&printer->sink, statement, &(lp_error){0});
    } else {
        show(console, statement);
    }
    lp_screen_flush(&printer->out);
    printer->warned_of = NULL;
    lp_printer_show_warnings(printer, statement);
    if (shown) {
        atomic_store(&shown->phase, NULL);
        lp_progress_bar_start(printer->bar, shown);
    }
    return LP_OK;
}

lp_status lp_sql_console_run(lp_sql_console *console, lp_cursor script, lp_error *err)
{
    lp_arena arena = {0};
    lp_json *result;
    console->results_shown = 0;
    const lp_status status =
        lp_sql_run(console->session, &console->options, script, &arena, &result, err);
    lp_arena_release(&arena);
    return status;
}

/* Windows tools save scripts as UTF-16, with a byte-order mark. */
static void decode_utf16(lp_buffer *script)
{
    enum { LOW_SURROGATE = 0xdc00, BEYOND_16_BITS = 0x10000 };
    const uint8_t *bytes = script->data;
    if (script->len < 2 || bytes[0] + bytes[1] != 0xff + 0xfe) {
        return;
    }
    const size_t high = bytes[0] == 0xff;
    lp_buffer text = {0};
    for (size_t at = 2; at + 1 < script->len; at += 2) {
        uint32_t code = (uint32_t)bytes[at + high] << 8 | bytes[at + !high];
        if (code >= LP_FIRST_SURROGATE && code < LOW_SURROGATE && at + 3 < script->len) {
            at += 2;
            const uint32_t low = (uint32_t)bytes[at + high] << 8 | bytes[at + !high];
            code = BEYOND_16_BITS + ((code & 0x3ff) << 10 | (low & 0x3ff));
        }
        lp_utf8_append(code, &text);
    }
    lp_buffer_release(script);
    *script = text;
}

static lp_status read_script(const char *path, lp_buffer *out, lp_error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file) {
        return lp_fail(err, errno == ENOENT ? LP_NOT_FOUND : LP_IO, "cannot open %s: %s", path,
                       strerror(errno));
    }
    for (uint8_t *room; out->len <= LARGEST_SCRIPT && !feof(file) && !ferror(file) &&
                        (room = lp_buffer_reserve(out, READ_SIZE));) {
        out->len += fread(room, 1, READ_SIZE, file);
    }
    const int failure = ferror(file) ? errno : 0;
    if (file != stdin) {
        fclose(file);
    }
    if (failure) {
        return lp_fail(err, LP_IO, "cannot read %s: %s", path, strerror(failure));
    }
    LP_TRY(lp_buffer_check(out, err));
    LP_TRY(lp_limit_check("the script", out->len, LARGEST_SCRIPT, err));
    decode_utf16(out);
    return lp_buffer_check(out, err);
}

static lp_status run_input(lp_sql_console *console, const lp_argument *arguments, lp_error *err)
{
    if (arguments[STATEMENTS].given) {
        return arguments[SCRIPT_FILE].given
                   ? lp_fail(err, LP_USAGE, "give either statements or a file")
                   : lp_sql_console_run(console, lp_cursor_of_text(arguments[STATEMENTS].text),
                                        err);
    }
    if (!arguments[SCRIPT_FILE].given && isatty(STDIN_FILENO)) {
        return console->printer->json
                   ? lp_fail(err, LP_USAGE, "the shell prints tables or CSV, not JSON")
                   : lp_sql_shell(console, err);
    }
    lp_buffer script = {0};
    lp_status status =
        read_script(arguments[SCRIPT_FILE].given ? arguments[SCRIPT_FILE].text : "-", &script, err);
    if (status == LP_OK) {
        status = lp_sql_console_run(console, lp_buffer_bytes(&script), err);
    }
    lp_buffer_release(&script);
    return status;
}

static lp_status sql(lp_call *call, lp_error *err)
{
    const lp_argument *arguments = call->arguments;
    lp_sql_console console = {
        .sink = {print_statement},
        .session = call->session,
        .printer = lp_printer_of(call->session),
        .format = arguments[FORMAT].number == LP_FORMAT_CSV ? LP_FORMAT_CSV : LP_FORMAT_TABLE,
        .options = {.force = arguments[FORCE].number,
                    .is_read_only = arguments[READ_ONLY].number,
                    .state = &console.state,
                    .results = &console.sink},
    };
    console.printer->json |= arguments[FORMAT].number == JSON_FORMAT;
    const lp_status status = run_input(&console, arguments, err);
    if (status == LP_OK && arguments[SCRIPT_FILE].given && !console.has_run_any) {
        lp_call_warn(call, "%s holds no statement", arguments[SCRIPT_FILE].text);
    }
    lp_arena_release(&console.state.arena);
    return status;
}

const lp_operation lp_sql_operation = {
    .name = "sql",
    .summary = "Run the maintenance SQL of Dremio, Delta, Spark and Trino",
    .description =
        "Runs OPTIMIZE, VACUUM, CALL, ALTER TABLE, RESTORE, DESCRIBE, and SELECT over metadata "
        "tables, on any format. A script is parsed whole, and stops at its first failure. Nothing "
        "asks before it deletes: put EXPLAIN before a statement for its dry run. Without "
        "statements or a file, it reads standard input, or opens a shell on a terminal.",
    .examples =
        (const lp_example[]){
            {"-f nightly.sql --catalog sqlite:///catalog.db", "Run a script"},
            {"\"OPTIMIZE './orders' ZORDER BY (customer_id)\"", "Run one statement"},
            {"\"SELECT * FROM './orders'.partitions\" --format csv", "Export a metadata table"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .rows_column = "statements",
    .effect = LP_EFFECT_DESTROYS,
    .run = sql,
};
