/*
 * rewrite.c: Spark's rewrite_data_files and rewrite_manifests, with Spark's defaults.
 */
#include <strings.h>

#include "base/ascii.h"
#include "base/suggest.h"
#include "base/units.h"
#include "model/predicate.h"
#include "ops/registry.h"
#include "sql/procedure.h"

#define USUAL_TARGET (512 * LP_MB)
enum { MIN_PERCENT = 75, MAX_PERCENT = 180, USUAL_COMMITS = 10 };

/* What the options say beside the request. Numbers are LP_UNKNOWN unless given. */
typedef struct {
    bool needs_sort_order;
    bool has_partial_progress;
    int64_t max_commits;
    int64_t max_failed_commits;
    int64_t spec_id;
} rewrite;

typedef enum {
    OPTION_SIZE,
    OPTION_PASSED,
    OPTION_RATIO,
    OPTION_PARTIAL_PROGRESS,
    OPTION_MAX_COMMITS,
    OPTION_MAX_FAILED_COMMITS,
    OPTION_SPEC,
    OPTION_TRUE_ONLY,
    OPTION_ALWAYS, /* we do it whatever it says */
    OPTION_TUNING,
    OPTION_LACKING,
} option_kind;

typedef struct {
    const char *key;
    option_kind kind;
    const char *parameter;
} option;

static const option OPTIONS[] = {
    {"target-file-size-bytes", OPTION_SIZE, "target_size"},
    {"min-file-size-bytes", OPTION_SIZE, "min_size"},
    {"max-file-size-bytes", OPTION_SIZE, "max_size"},
    {"min-input-files", OPTION_PASSED, "min_input_files"},
    {"rewrite-all", OPTION_PASSED, "all"},
    {"delete-file-threshold", OPTION_PASSED, "purge_deletes"},
    {"delete-ratio-threshold", OPTION_RATIO, "purge_percent"},
    {"partial-progress.enabled", .kind = OPTION_PARTIAL_PROGRESS},
    {"partial-progress.max-commits", .kind = OPTION_MAX_COMMITS},
    {"partial-progress.max-failed-commits", .kind = OPTION_MAX_FAILED_COMMITS},
    {"output-spec-id", .kind = OPTION_SPEC},
    {"use-starting-sequence-number", .kind = OPTION_TRUE_ONLY},
    {"remove-dangling-deletes", .kind = OPTION_ALWAYS},
    {"max-concurrent-file-group-rewrites", .kind = OPTION_TUNING},
    {"max-file-group-size-bytes", .kind = OPTION_TUNING},
    {"max-file-group-input-files", .kind = OPTION_TUNING},
    {"rewrite-job-order", .kind = OPTION_TUNING},
    {"compression-factor", .kind = OPTION_TUNING},
    {"shuffle-partitions-per-file", .kind = OPTION_TUNING},
    {"var-length-contribution", .kind = OPTION_TUNING},
    {"max-output-size", .kind = OPTION_TUNING},
    {"max-files-to-rewrite", .kind = OPTION_LACKING},
};

static lp_status read_count(lp_parser *p, const lp_sql_value *value, int64_t least, int64_t *out)
{
    return lp_parse_integer(value->text, out, p->err) == LP_OK && *out >= least
               ? LP_OK
               : lp_lexer_fail(p->lexer, value->offset, p->err,
                               "expected a whole number of at least %" PRId64, least);
}

static lp_status read_truth(lp_parser *p, const lp_sql_value *value, bool *out)
{
    *out = strcasecmp(value->text, "true") == 0;
    return *out || strcasecmp(value->text, "false") == 0
               ? LP_OK
               : lp_lexer_fail(p->lexer, value->offset, p->err, "expected 'true' or 'false'");
}

static lp_status set_ratio(lp_parser *p, const option *known, const lp_sql_value *value)
{
    lp_int128 percent;
    if (lp_number_parse(lp_cursor_of_text(value->text), 2, &percent) == LP_NUMBER_MALFORMED ||
        percent < 0 || percent > 100) {
        return lp_lexer_fail(p->lexer, value->offset, p->err, "expected a share from 0 to 1");
    }
    return lp_parser_set(p, value->offset, known->parameter,
                         lp_arena_format(p->arena, "%d", (int)percent));
}

static lp_status apply_option(lp_parser *p, const option *known, const lp_sql_value *value,
                              rewrite *out)
{
    int64_t bytes;
    bool truth;
    switch (known->kind) {
    case OPTION_SIZE:
        LP_TRY(read_count(p, value, 0, &bytes));
        return lp_parser_set(p, value->offset, known->parameter,
                             lp_arena_format(p->arena, "%" PRId64 "B", LP_MIN(bytes, LP_GB << 20)));
    case OPTION_PASSED:
        return lp_parser_pass(p, value, known->parameter);
    case OPTION_RATIO:
        return set_ratio(p, known, value);
    case OPTION_PARTIAL_PROGRESS:
        return read_truth(p, value, &out->has_partial_progress);
    case OPTION_MAX_COMMITS:
        return read_count(p, value, 1, &out->max_commits);
    case OPTION_MAX_FAILED_COMMITS:
        return read_count(p, value, 0, &out->max_failed_commits);
    case OPTION_SPEC:
        return read_count(p, value, 0, &out->spec_id);
    case OPTION_TRUE_ONLY:
        LP_TRY(read_truth(p, value, &truth));
        return truth ? LP_OK : lp_parser_lacks(p, value->offset, known->key);
    case OPTION_ALWAYS:
        return read_truth(p, value, &truth);
    case OPTION_TUNING:
        return lp_parser_notice(p, "%s only tunes Spark, and has no effect here", known->key);
    case OPTION_LACKING:
        break;
    }
    return lp_parser_lacks(p, value->offset, known->key);
}

static lp_status read_option(lp_parser *p, const lp_sql_value *pair, rewrite *out)
{
    lp_suggestion nearest = {.typed = pair[0].text};
    for (size_t i = 0; i < LP_COUNT(OPTIONS); i++) {
        if (strcmp(OPTIONS[i].key, pair[0].text) == 0) {
            return apply_option(p, &OPTIONS[i], &pair[1], out);
        }
        lp_suggestion_offer(&nearest, OPTIONS[i].key);
    }
    return nearest.best ? lp_lexer_fail(p->lexer, pair[0].offset, p->err,
                                        "unknown option; did you mean '%s'?", nearest.best)
                        : lp_lexer_fail(p->lexer, pair[0].offset, p->err, "unknown option");
}

/* Parses the SQL that a string holds. An error shows that text alone. */
static lp_status parse_sort_order(lp_parser *outer, const char *text)
{
    lp_lexer lexer;
    lp_parser p = *outer;
    p.lexer = &lexer;
    LP_TRY(lp_lexer_start(&lexer, lp_cursor_of_text(text), p.arena, p.err));
    const bool is_call = lp_token_is(lp_lexer_peek(&lexer, 1), "(");
    const char *parameter = is_call && lp_parser_accept(&p, "zorder")    ? "zorder"
                            : is_call && lp_parser_accept(&p, "hilbert") ? "hilbert"
                                                                         : "sort";
    LP_TRY(lp_parser_terms(&p, parameter));
    return lp_lexer_peek(&lexer, 0)->kind == LP_TOKEN_END
               ? LP_OK
               : lp_lexer_expected(&lexer, "the end of the sort order", p.err);
}

static lp_status read_strategy(lp_parser *p, const lp_sql_value *strategy,
                               const lp_sql_value *order, rewrite *out)
{
    const bool sorts = strategy->text && strcasecmp(strategy->text, "sort") == 0;
    if (strategy->text && !sorts && strcasecmp(strategy->text, "binpack") != 0) {
        return lp_lexer_fail(p->lexer, strategy->offset, p->err, "expected 'binpack' or 'sort'");
    }
    if (strategy->text && !sorts && order->text) {
        return lp_lexer_fail(p->lexer, order->offset, p->err,
                             "a sort_order needs the strategy 'sort'");
    }
    out->needs_sort_order = sorts && !order->text;
    return order->text ? parse_sort_order(p, order->text) : LP_OK;
}

static lp_status set_default(lp_step *step, const char *parameter, int64_t number, const char *unit,
                             lp_error *err)
{
    return lp_request_get(&step->request, parameter)->given
               ? LP_OK
               : lp_step_set_number(step, parameter, number, unit, err);
}

static lp_status complete_request(lp_step *step, const rewrite *wish, lp_error *err)
{
    LP_TRY(lp_step_open_table(step, err));
    const lp_table *table = step->table;
    if (wish->needs_sort_order && table->layout.sort_order.key_count == 0) {
        return lp_fail(err, LP_USAGE, "the table has no sort order, so 'sort' needs a sort_order");
    }
    if (wish->spec_id != LP_UNKNOWN && wish->spec_id != table->spec->id) {
        return lp_fail(err, LP_REFUSED,
                       "output-spec-id can only be the current partition spec, which is %" PRId32,
                       table->spec->id);
    }
    LP_TRY(set_default(step, "target_size",
                       table->target_file_size ? LP_MIN(table->target_file_size, LP_GB << 20)
                                               : USUAL_TARGET,
                       "B", err));
    const int64_t target = lp_request_get(&step->request, "target_size")->number;
    LP_TRY(set_default(step, "min_size", target * MIN_PERCENT / 100, "B", err));
    LP_TRY(set_default(step, "max_size", target * MAX_PERCENT / 100, "B", err));
    LP_TRY(set_default(step, "purge_deletes", INT32_MAX, "", err));
    LP_TRY(set_default(step, "purge_percent", 30, "", err));
    return set_default(step, "max_commits", wish->has_partial_progress ? wish->max_commits : 1, "",
                       err);
}

static lp_status run_rewrite(lp_step *step, lp_error *err)
{
    const rewrite *wish = step->statement->details;
    const lp_json *outcome;
    LP_TRY(complete_request(step, wish, err));
    LP_TRY(lp_step_operate(step, &outcome, err));
    const lp_json *tasks = lp_json_get(outcome, "tasks");
    int64_t failed_files = 0;
    for (size_t i = 0; i < lp_json_count(tasks); i++) {
        const lp_json *task = lp_json_at(tasks, i);
        failed_files +=
            lp_json_get(task, "conflict") ? lp_json_integer_or(task, "input_files", 0) : 0;
    }
    const int64_t conflicts = lp_json_integer_or(outcome, "conflict_count", 0);
    if (wish->has_partial_progress && wish->max_failed_commits != LP_UNKNOWN &&
        conflicts > wish->max_failed_commits) {
        return lp_fail(err, LP_IO,
                       "%" PRId64 " groups of files were lost to other writers, which is more than "
                       "partial-progress.max-failed-commits allows; the others were committed",
                       conflicts);
    }
    lp_step_figure_of(step, "rewritten_data_files_count", outcome, "files_removed");
    lp_step_figure_of(step, "added_data_files_count", outcome, "files_added");
    lp_step_figure_of(step, "rewritten_bytes_count", outcome, "bytes_removed");
    lp_step_figure(step, "failed_data_files_count", failed_files);
    lp_step_figure_of(step, "removed_delete_files_count", outcome, "delete_files_removed");
    return LP_OK;
}

static lp_status build_rewrite(lp_parser *p, const lp_sql_value *arguments)
{
    enum { STRATEGY = 1, SORT_ORDER, OPTION_MAP, WHERE, BRANCH };
    rewrite *wish = p->statement->details = LP_NEW(p->arena, rewrite, 1);
    LP_TRY_ALLOC(wish, p->err);
    *wish = (rewrite){
        .max_commits = USUAL_COMMITS, .max_failed_commits = LP_UNKNOWN, .spec_id = LP_UNKNOWN};
    lp_parser_begin(p, &lp_optimize_operation, run_rewrite);
    LP_TRY(read_strategy(p, &arguments[STRATEGY], &arguments[SORT_ORDER], wish));
    for (size_t i = 0; i < arguments[OPTION_MAP].items.count; i += 2) {
        LP_TRY(read_option(p, &arguments[OPTION_MAP].items.items[i], wish));
    }
    if (arguments[WHERE].text) {
        const lp_predicate *predicate;
        LP_TRY(lp_predicate_parse(arguments[WHERE].text, p->arena, &predicate, p->err));
        LP_TRY(
            lp_parser_set_predicate(p, arguments[WHERE].offset, "matching", arguments[WHERE].text));
    }
    if (arguments[BRANCH].text && strcmp(arguments[BRANCH].text, "main") != 0) {
        return lp_parser_lacks(p, arguments[BRANCH].offset, "a branch other than main");
    }
    LP_TRY(lp_parser_flag(p, "migrate"));
    return lp_parser_set(p, 0, "only", "data");
}

const lp_procedure lp_rewrite_data_files = {
    "rewrite_data_files",
    {
        {"table", LP_SQL_TABLE, LP_SQL_REQUIRED},
        {"strategy", LP_SQL_TEXT, LP_SQL_OPTIONAL},
        {"sort_order", LP_SQL_TEXT, LP_SQL_OPTIONAL},
        {"options", LP_SQL_MAP, LP_SQL_OPTIONAL},
        {"where", LP_SQL_TEXT, LP_SQL_OPTIONAL},
        {"branch", LP_SQL_TEXT, LP_SQL_OPTIONAL},
    },
    build_rewrite,
};

static lp_status run_manifests(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    LP_TRY(lp_step_operate(step, &outcome, err));
    const lp_json *metadata = lp_json_get(outcome, "metadata");
    lp_step_figure(step, "rewritten_manifests_count",
                   lp_json_integer_or(metadata, "files_removed", 0));
    lp_step_figure(step, "added_manifests_count", lp_json_integer_or(metadata, "files_added", 0));
    return LP_OK;
}

static lp_status build_manifests(lp_parser *p, const lp_sql_value *arguments)
{
    (void)arguments;
    lp_parser_begin(p, &lp_optimize_operation, run_manifests);
    return lp_parser_set(p, 0, "only", "manifests");
}

const lp_procedure lp_rewrite_manifests = {
    "rewrite_manifests",
    {
        {"table", LP_SQL_TABLE, LP_SQL_REQUIRED},
        {"use_caching", LP_SQL_BOOLEAN, LP_SQL_TUNING},
        {"spec_id", LP_SQL_INTEGER, LP_SQL_LACKING},
        {"sort_by", LP_SQL_ARRAY, LP_SQL_LACKING},
    },
    build_manifests,
};
