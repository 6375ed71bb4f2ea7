#include "cli/cli.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/version.h"
#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/printer.h"
#include "cli/progress.h"
#include "cli/prompt.h"
#include "cli/signals.h"
#include "store/commit_safety.h"

/* They mostly wait, and start only when there is work for them. */
enum { IO_THREADS_PER_THREAD = 16, FEWEST_IO_THREADS = 64, MOST_IO_THREADS = 512 };

/* "env:NAME" keeps a URI's password out of the arguments, which every user can see. */
static lp_status choose_catalog(const char *given, const char **out, lp_error *err)
{
    static const char PREFIX[] = "env:";
    *out = given;
    if (!given || !lp_starts_with(given, PREFIX)) {
        return LP_OK;
    }
    const char *name = given + strlen(PREFIX);
    *out = getenv(name);
    return *out && **out ? LP_OK
                         : lp_fail(err, LP_USAGE, "--catalog: the variable %s is not set", name);
}

static lp_status choose_spill_dir(const lp_argument *given, const char **out, lp_error *err)
{
    struct stat found;
    if (given->given && (stat(given->text, &found) != 0 || !S_ISDIR(found.st_mode))) {
        return lp_fail(err, LP_USAGE, "--spill-dir: '%s' is not a folder", given->text);
    }
    const char *usual = getenv("TMPDIR");
    *out = given->given ? given->text : usual && usual[0] ? usual : "/tmp";
    return LP_OK;
}

static lp_status load_config(const lp_argument *globals, lp_config *config, lp_error *err)
{
    const char *safety = globals[LP_GLOBAL_COMMIT_SAFETY].text;
    LP_TRY(lp_config_load(globals[LP_GLOBAL_CONFIG].text, config, err));
    LP_TRY_ALLOC(!safety ||
                     lp_properties_set(&config->storage, &config->arena, LP_COMMIT_SAFETY, safety),
                 err);
    return LP_OK;
}

static lp_status open_session(const lp_argument *globals, lp_store *(*wrap_store)(lp_store *),
                              lp_session *session, lp_error *err)
{
    lp_context *context = session->context;
    const lp_argument *threads = &globals[LP_GLOBAL_THREADS];
    LP_TRY(choose_catalog(globals[LP_GLOBAL_CATALOG].text, &session->catalog, err));
    LP_TRY(choose_spill_dir(&globals[LP_GLOBAL_SPILL_DIR], &context->spill_dir, err));
    lp_memory_set_limit((size_t)globals[LP_GLOBAL_MEMORY].number);
    LP_TRY(lp_pool_create(threads->given ? (size_t)threads->number : lp_processor_count(),
                          &context->compute, err));
    const size_t io_threads = IO_THREADS_PER_THREAD * lp_pool_threads(context->compute);
    LP_TRY(lp_pool_create(LP_MIN(LP_MAX(io_threads, FEWEST_IO_THREADS), MOST_IO_THREADS),
                          &context->io, err));
    LP_TRY(lp_store_open(context, &session->config->storage, &session->store, err));
    session->wrap_store = wrap_store;
    if (wrap_store) {
        LP_TRY_ALLOC(session->store = wrap_store(session->store), err);
    }
    return LP_OK;
}

static void close_session(lp_session *session)
{
    lp_pool_destroy(session->context->compute);
    lp_pool_destroy(session->context->io);
    if (session->store) {
        session->store->ops->destroy(session->store);
    }
    /* A report must be printable however little of the budget is left. */
    lp_memory_set_limit(SIZE_MAX);
}

static lp_status run(const lp_command_line *line, lp_store *(*wrap_store)(lp_store *),
                     lp_printer *printer)
{
    lp_context context = {0};
    lp_config config;
    lp_session session = {.context = &context, .config = &config, .rows = &printer->sink};
    lp_progress_bar bar = {.as_json = line->globals.arguments[LP_GLOBAL_JSON_PROGRESS].number,
                           .cancelled = &context.cancelled};
    lp_arena arena = {0};
    lp_json *result = NULL;
    lp_error err;

    lp_prompt prompt;
    printer->bar = &bar;
    session.confirmer = lp_prompt_open(&prompt, printer, &bar, &context);
    lp_signals_cancel(&context);
    lp_status status = load_config(line->globals.arguments, &config, &err);
    if (status == LP_OK) {
        status = open_session(line->globals.arguments, wrap_store, &session, &err);
    }
    if (status == LP_OK) {
        if (!printer->quiet || bar.as_json) {
            lp_progress_bar_start(&bar, &context.progress);
        }
        status = lp_operation_run(&session, &line->request, &arena, &result, &err);
        lp_progress_bar_stop(&bar);
    }
    printer->bar = NULL;
    close_session(&session);
    lp_config_release(&config);
    lp_printer_report(printer, result, status, &err);
    lp_signals_cancel(NULL);
    lp_arena_release(&arena);
    return status;
}

static void print_version(lp_printer *printer)
{
    if (printer->json) {
        lp_screen_line(&printer->out, "{\"json_version\":%d,\"lakepack_version\":\"%s\"}",
                       LP_JSON_VERSION, lp_version());
    } else {
        lp_screen_line(&printer->out, "%s", lp_version_long());
    }
}

int lp_cli_main(int argc, char **argv, lp_store *(*wrap_store)(lp_store *))
{
    lp_signals_ignore_write_faults();
    lp_command_line line;
    lp_error err;
    lp_status status = lp_command_line_parse(argc, argv, &line, &err);

    lp_printer printer;
    const lp_argument *globals = line.globals.arguments;
    lp_printer_open(&printer, line.request.operation, globals[LP_GLOBAL_JSON].number,
                    globals[LP_GLOBAL_QUIET].number);
    if (argc <= 1) {
        lp_help_print(NULL, &printer.errors);
    } else if (status != LP_OK) {
        lp_printer_report(&printer, NULL, status, &err);
    } else if (line.wish == LP_WANTS_HELP) {
        lp_help_print(line.request.operation, &printer.out);
    } else if (line.wish == LP_WANTS_VERSION) {
        print_version(&printer);
    } else {
        status = run(&line, wrap_store, &printer);
    }
    return lp_printer_close(&printer, status);
}
