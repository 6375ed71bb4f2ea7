/*
 * optimize.c: compaction as Dremio, Delta and Trino spell it.
 */
#include "base/clock.h"
#include "base/units.h"
#include "ops/registry.h"
#include "sql/procedure.h"

/* As a maximum size: no file is split. */
#define NO_MAXIMUM "1024TB"

/* ---- Dremio ---- */

static lp_status run_dremio(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    LP_TRY(lp_step_operate(step, &outcome, err));
    if (!lp_json_get(outcome, "files_before")) {
        const lp_json *metadata = lp_json_get(outcome, "metadata");
        lp_step_figure_of(step, "summary", metadata, "note");
        return LP_OK;
    }
    lp_step_figure_of(step, "rewritten_data_files_count", outcome, "files_removed");
    lp_step_figure_of(step, "rewritten_delete_files_count", outcome, "delete_files_removed");
    lp_step_figure_of(step, "new_data_files_count", outcome, "files_added");
    return LP_OK;
}

static lp_status read_option(lp_parser *p)
{
    static const lp_property sizes[] = {{"TARGET_FILE_SIZE_MB", "target_size"},
                                        {"MIN_FILE_SIZE_MB", "min_size"},
                                        {"MAX_FILE_SIZE_MB", "max_size"}};
    for (size_t i = 0; i < LP_COUNT(sizes); i++) {
        if (lp_parser_accept(p, sizes[i].key)) {
            LP_TRY(lp_parser_expect(p, "="));
            if (lp_lexer_peek(p->lexer, 0)->kind != LP_TOKEN_NUMBER) {
                return lp_lexer_expected(p->lexer, "a number of megabytes", p->err);
            }
            const lp_token *size = lp_lexer_take(p->lexer);
            return lp_parser_set(p, size->offset, sizes[i].value,
                                 lp_arena_format(p->arena, "%sMB", size->text));
        }
    }
    if (!lp_parser_accept(p, "MIN_INPUT_FILES")) {
        return lp_lexer_expected(
            p->lexer, "TARGET_FILE_SIZE_MB, MIN_FILE_SIZE_MB, MAX_FILE_SIZE_MB or MIN_INPUT_FILES",
            p->err);
    }
    LP_TRY(lp_parser_expect(p, "="));
    return lp_parser_integer(p, "min_input_files");
}

static lp_status read_options(lp_parser *p)
{
    do {
        LP_TRY(read_option(p));
    } while (lp_parser_accept(p, ","));
    return lp_parser_expect(p, ")");
}

/* The clauses may come in any order, since Dremio's versions disagree. Athena's has WHERE. */
static lp_status parse_dremio(lp_parser *p)
{
    bool data = false;
    bool manifests = false;
    bool tunes_data = false;
    lp_parser_begin(p, &lp_optimize_operation, run_dremio);
    while (!lp_parser_at_end(p)) {
        if (lp_parser_accept(p, "REWRITE MANIFESTS")) {
            manifests = true;
            continue;
        }
        tunes_data = true;
        if (lp_parser_accept(p, "REWRITE")) {
            data = true;
            LP_TRY(lp_parser_accept(p, "DATA")
                       ? LP_OK
                       : lp_lexer_expected(p->lexer, "DATA or MANIFESTS", p->err));
        } else if (lp_parser_accept(p, "USING")) {
            LP_TRY(lp_parser_expect(p, "BIN_PACK"));
        } else if (lp_parser_accept(p, "FOR")) {
            LP_TRY(lp_parser_expect(p, "PARTITIONS"));
            LP_TRY(lp_parser_predicate(p, "where"));
        } else if (lp_parser_accept(p, "WHERE")) {
            LP_TRY(lp_parser_predicate(p, "where"));
        } else if (lp_parser_accept(p, "(")) {
            LP_TRY(read_options(p));
        } else {
            return lp_lexer_expected(p->lexer, "REWRITE, USING, FOR PARTITIONS, (options) or ';'",
                                     p->err);
        }
    }
    if (manifests && !tunes_data) {
        return lp_parser_set(p, 0, "only", "manifests");
    }
    LP_TRY(data && !manifests ? lp_parser_set(p, 0, "only", "data") : LP_OK);
    return lp_parser_flag(p, "migrate");
}

/* ---- Delta ---- */

static void set_file_sizes(lp_arena *arena, lp_json *metrics, const char *name,
                           const lp_json *range, int64_t files, int64_t bytes)
{
    lp_json *sizes = lp_json_set(arena, metrics, name, lp_json_object(arena));
    const lp_json *smallest = lp_json_get(range, "smallest");
    const lp_json *largest = lp_json_get(range, "largest");
    lp_json_set(arena, sizes, "min",
                smallest ? lp_json_clone(arena, smallest) : lp_json_null(arena));
    lp_json_set(arena, sizes, "max", largest ? lp_json_clone(arena, largest) : lp_json_null(arena));
    lp_json_set(arena, sizes, "avg",
                lp_json_real(arena, files > 0 ? (double)bytes / (double)files : 0));
    lp_json_set_integer(arena, sizes, "totalFiles", files);
    lp_json_set_integer(arena, sizes, "totalSize", bytes);
}

static int64_t count_partitions(const lp_json *tasks)
{
    lp_map seen = {0};
    for (size_t i = 0; i < lp_json_count(tasks); i++) {
        const char *partition = lp_json_text_or(lp_json_at(tasks, i), "partition", "");
        if (!lp_map_insert(&seen, lp_cursor_of_text(partition))) {
            break;
        }
    }
    const size_t count = seen.count;
    lp_map_release(&seen);
    return (int64_t)count;
}

static lp_json *delta_metrics(lp_arena *arena, const lp_json *outcome, int64_t started_ms)
{
    /* They tell of Spark's own workings. */
    static const char *const unknown[] = {"zOrderStats",
                                          "clusteringStats",
                                          "preserveInsertionOrder",
                                          "numFilesSkippedToReduceWriteAmplification",
                                          "numBytesSkippedToReduceWriteAmplification",
                                          "totalClusterParallelism",
                                          "totalScheduledTasks",
                                          "autoCompactParallelismStats",
                                          "numTableColumns",
                                          "numTableColumnsWithStats"};
    const int64_t added = lp_json_integer_or(outcome, "files_added", 0);
    const int64_t removed = lp_json_integer_or(outcome, "files_removed", 0);
    const int64_t before = lp_json_integer_or(outcome, "files_before", 0);
    const lp_json *ranges = lp_json_get(outcome, "size_ranges");
    const lp_json *tasks = lp_json_get(outcome, "tasks");
    lp_json *metrics = lp_json_object(arena);
    lp_json_set_integer(arena, metrics, "numFilesAdded", added);
    lp_json_set_integer(arena, metrics, "numFilesRemoved", removed);
    set_file_sizes(arena, metrics, "filesAdded", lp_json_get(ranges, "added"), added,
                   lp_json_integer_or(outcome, "bytes_added", 0));
    set_file_sizes(arena, metrics, "filesRemoved", lp_json_get(ranges, "removed"), removed,
                   lp_json_integer_or(outcome, "bytes_removed", 0));
    lp_json_set_integer(arena, metrics, "partitionsOptimized", count_partitions(tasks));
    lp_json_set_integer(arena, metrics, "numBins", (int64_t)lp_json_count(tasks));
    lp_json_set_integer(arena, metrics, "numBatches",
                        lp_json_integer_or(outcome, "commit_count", 0));
    lp_json_set_integer(arena, metrics, "totalConsideredFiles", before);
    lp_json_set_integer(arena, metrics, "totalFilesSkipped", before - removed);
    lp_json_set_integer(arena, metrics, "startTimeMs", started_ms);
    lp_json_set_integer(arena, metrics, "endTimeMs", lp_clock_now_ms());
    lp_json *vectors = lp_json_set(arena, metrics, "deletionVectorStats", lp_json_object(arena));
    lp_json_set_integer(arena, vectors, "numDeletionVectorsRemoved",
                        lp_json_integer_or(outcome, "delete_files_removed", 0));
    lp_json_set_integer(arena, vectors, "numDeletionVectorRowsRemoved",
                        lp_json_integer_or(outcome, "rows_deleted", 0));
    for (size_t i = 0; i < LP_COUNT(unknown); i++) {
        lp_json_set(arena, metrics, unknown[i], lp_json_null(arena));
    }
    return metrics;
}

static lp_status run_delta(lp_step *step, lp_error *err)
{
    const int64_t started_ms = lp_clock_now_ms();
    const lp_json *outcome;
    LP_TRY(lp_step_operate(step, &outcome, err));
    lp_step_name_columns(step, "path metrics");
    lp_step_begin_row(step);
    lp_step_put_copy(step, lp_json_get(outcome, "location"));
    lp_step_put(step, delta_metrics(step->arena, outcome, started_ms));
    return LP_OK;
}

/* Delta's maximum is the size that it aims at. */
static lp_status run_delta_as_set(lp_step *step, lp_error *err)
{
    const lp_argument *min = &step->state->settings[LP_SETTING_MIN_FILE_SIZE];
    const lp_argument *max = &step->state->settings[LP_SETTING_MAX_FILE_SIZE];
    if (max->given) {
        LP_TRY(lp_step_set_number(step, "target_size", max->number, "B", err));
    }
    if (min->given) {
        LP_TRY(lp_step_set_number(step, "min_size",
                                  max->given ? LP_MIN(min->number, max->number) : min->number, "B",
                                  err));
    }
    return run_delta(step, err);
}

lp_status lp_parse_optimize(lp_parser *p)
{
    const bool is_dremio = lp_parser_accept(p, "TABLE");
    LP_TRY(lp_parser_table(p));
    if (is_dremio || lp_token_is(lp_lexer_peek(p->lexer, 0), "REWRITE")) {
        return parse_dremio(p);
    }
    lp_parser_begin(p, &lp_optimize_operation, run_delta_as_set);
    LP_TRY(lp_parser_accept(p, "FULL") ? lp_parser_flag(p, "all") : LP_OK);
    LP_TRY(lp_parser_accept(p, "WHERE") ? lp_parser_predicate(p, "where") : LP_OK);
    if (lp_parser_accept(p, "ZORDER")) {
        LP_TRY(lp_parser_expect(p, "BY"));
        return lp_parser_terms(p, "zorder");
    }
    return lp_parser_at_end(p) ? LP_OK
                               : lp_lexer_expected(p->lexer, "WHERE, ZORDER BY or ';'", p->err);
}

/* A file is rewritten for its deleted rows, and for nothing else. */
lp_status lp_parse_reorg(lp_parser *p)
{
    lp_parser_accept(p, "TABLE");
    LP_TRY(lp_parser_table(p));
    lp_parser_begin(p, &lp_optimize_operation, run_delta);
    LP_TRY(lp_parser_accept(p, "WHERE") ? lp_parser_predicate(p, "where") : LP_OK);
    LP_TRY(lp_parser_expect(p, "APPLY ( PURGE )"));
    LP_TRY(lp_parser_set(p, 0, "only", "data"));
    LP_TRY(lp_parser_set(p, 0, "min_size", "0B"));
    LP_TRY(lp_parser_set(p, 0, "max_size", NO_MAXIMUM));
    return lp_parser_set(p, 0, "purge_deletes", "1");
}

/* ---- Trino ---- */

static lp_status run_trino(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    LP_TRY(lp_step_open_table(step, err));
    const int64_t target = step->table->target_file_size ? step->table->target_file_size : LP_GB;
    const int64_t threshold = lp_request_get(&step->request, "min_size")->number;
    LP_TRY(lp_step_set_number(step, "target_size", LP_MAX(target, threshold), "B", err));
    LP_TRY(lp_step_operate(step, &outcome, err));
    lp_step_metric(step, "rewritten_data_files_count", outcome, "files_removed");
    lp_step_metric(step, "removed_delete_files_count", outcome, "delete_files_removed");
    lp_step_metric(step, "added_data_files_count", outcome, "files_added");
    return LP_OK;
}

/* Trino merges any two small files, applies every delete, and splits nothing. */
static lp_status build_trino(lp_parser *p, const lp_sql_value *arguments)
{
    lp_parser_begin(p, &lp_optimize_operation, run_trino);
    LP_TRY(lp_parser_set(p, arguments[0].offset, "min_size",
                         arguments[0].text ? arguments[0].text : "100MB"));
    LP_TRY(lp_parser_set(p, 0, "max_size", NO_MAXIMUM));
    LP_TRY(lp_parser_set(p, 0, "min_input_files", "2"));
    LP_TRY(lp_parser_set(p, 0, "purge_deletes", "1"));
    LP_TRY(lp_parser_set(p, 0, "only", "data"));
    return lp_parser_accept(p, "WHERE") ? lp_parser_predicate(p, "where") : LP_OK;
}

const lp_procedure lp_trino_optimize = {
    "optimize", {{"file_size_threshold", LP_SQL_TEXT, LP_SQL_OPTIONAL}}, build_trino};

static lp_status run_trino_manifests(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    LP_TRY(lp_step_operate(step, &outcome, err));
    const lp_json *metadata = lp_json_get(outcome, "metadata");
    lp_step_metric(step, "rewritten_manifests_count", metadata, "files_removed");
    lp_step_metric(step, "added_manifests_count", metadata, "files_added");
    return LP_OK;
}

static lp_status build_trino_manifests(lp_parser *p, const lp_sql_value *arguments)
{
    (void)arguments;
    lp_parser_begin(p, &lp_optimize_operation, run_trino_manifests);
    return lp_parser_set(p, 0, "only", "manifests");
}

const lp_procedure lp_trino_optimize_manifests = {"optimize_manifests",
                                                  .build = build_trino_manifests};
