/*
 * restore.c: going back to an earlier version, in every dialect; and dropping files that are gone.
 */
#include "ops/registry.h"
#include "sql/procedure.h"

static lp_status read_time(lp_parser *p)
{
    lp_sql_value time;
    LP_TRY(lp_parser_value(p, LP_SQL_TIME, &time));
    return time.text ? lp_parser_pass(p, &time, "timestamp")
                     : lp_lexer_fail(p->lexer, time.offset, p->err, "expected a timestamp");
}

/* ---- Delta and Dremio ---- */

static lp_status run_delta(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    LP_TRY(lp_step_operate(step, &outcome, err));
    lp_step_figure_of(step, "table_size_after_restore", outcome, "bytes_after");
    lp_step_figure_of(step, "num_of_files_after_restore", outcome, "files_after");
    lp_step_figure_of(step, "num_removed_files", outcome, "files_removed");
    lp_step_figure_of(step, "num_restored_files", outcome, "files_restored");
    lp_step_figure_of(step, "removed_files_size", outcome, "bytes_removed");
    lp_step_figure_of(step, "restored_files_size", outcome, "bytes_restored");
    return LP_OK;
}

lp_status lp_parse_restore(lp_parser *p)
{
    lp_parser_accept(p, "TABLE");
    LP_TRY(lp_parser_table(p));
    lp_parser_begin(p, &lp_restore_operation, run_delta);
    lp_parser_accept(p, "TO");
    lp_parser_accept(p, "FOR");
    const bool by_version = lp_parser_accept(p, "VERSION") || lp_parser_accept(p, "SYSTEM_VERSION");
    if (!by_version && !lp_parser_accept(p, "TIMESTAMP") && !lp_parser_accept(p, "SYSTEM_TIME")) {
        return lp_lexer_expected(p->lexer, "VERSION AS OF or TIMESTAMP AS OF", p->err);
    }
    LP_TRY(lp_parser_expect(p, "AS OF"));
    return by_version ? lp_parser_integer(p, "version") : read_time(p);
}

static lp_status run_dremio(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    LP_TRY(lp_step_operate(step, &outcome, err));
    const char *verb = !lp_json_boolean_or(outcome, "needed", true) ? "is already at"
                       : step->statement->explains                  ? "would go back to"
                                                                    : "went back to";
    lp_step_summary(step, "Table %s %s version %" PRId64 ".", step->place.table, verb,
                    lp_json_integer_or(outcome, "restored_version", LP_UNKNOWN));
    return LP_OK;
}

lp_status lp_parse_rollback(lp_parser *p)
{
    LP_TRY(lp_parser_expect(p, "TABLE"));
    LP_TRY(lp_parser_table(p));
    LP_TRY(lp_parser_expect(p, "TO"));
    lp_parser_begin(p, &lp_restore_operation, run_dremio);
    if (lp_parser_accept(p, "SNAPSHOT")) {
        return lp_parser_integer(p, "version");
    }
    return lp_parser_accept(p, "TIMESTAMP")
               ? read_time(p)
               : lp_lexer_expected(p->lexer, "SNAPSHOT or TIMESTAMP", p->err);
}

/* ---- Spark ---- */

typedef struct {
    enum { TO_ANY, TO_ANCESTOR, TO_TIME, TO_REF } kind;
    lp_sql_value value;
} destination;

static lp_status find_ref(const lp_history *history, const char *name, int64_t *out, lp_error *err)
{
    for (size_t i = 0; i < history->refs.count; i++) {
        if (strcmp(history->refs.items[i].name, name) == 0) {
            *out = history->refs.items[i].version;
            return LP_OK;
        }
    }
    return lp_fail(err, LP_NOT_FOUND, "the table has no branch or tag '%s'", name);
}

static lp_status find_version(lp_step *step, const destination *to, int64_t *out, lp_error *err)
{
    lp_history history = {0};
    lp_version_list line;
    LP_TRY(lp_step_open_table(step, err));
    lp_table *table = step->table;
    LP_TRY(table->ops->history(table, &(lp_history_options){0}, &step->scratch, &history, err));
    if (to->kind == TO_REF) {
        return find_ref(&history, to->value.text, out, err);
    }
    LP_TRY(lp_history_ancestry(&history, table->version, &step->scratch, &line, err));
    for (size_t i = 0; i < line.count; i++) {
        if (to->kind == TO_TIME ? line.items[i]->time_ms < to->value.number
                                : line.items[i]->version == to->value.number) {
            *out = line.items[i]->version;
            return LP_OK;
        }
    }
    if (to->kind == TO_TIME) {
        return lp_fail(err, LP_NOT_FOUND, "the table has no snapshot older than %s",
                       to->value.text);
    }
    return lp_fail(err, LP_REFUSED,
                   "snapshot %s is not an ancestor of the current one; set_current_snapshot goes "
                   "to any that exists",
                   to->value.text);
}

static lp_status run_spark(lp_step *step, lp_error *err)
{
    const destination *to = step->statement->details;
    int64_t version = to->value.number;
    const lp_json *outcome;
    LP_TRY(to->kind == TO_ANY ? LP_OK : find_version(step, to, &version, err));
    LP_TRY(lp_step_set_number(step, "version", version, "", err));
    LP_TRY(lp_step_operate(step, &outcome, err));
    lp_step_figure_of(step, "previous_snapshot_id", outcome, "version_before");
    lp_step_figure_of(step, "current_snapshot_id", outcome,
                      step->statement->explains ? "restored_version" : "version_after");
    return LP_OK;
}

static lp_status go_to(lp_parser *p, destination to)
{
    destination *kept = p->statement->details = LP_NEW(p->arena, destination, 1);
    LP_TRY_ALLOC(kept, p->err);
    *kept = to;
    lp_parser_begin(p, &lp_restore_operation, run_spark);
    return LP_OK;
}

static lp_status build_to_snapshot(lp_parser *p, const lp_sql_value *arguments)
{
    return go_to(p, (destination){TO_ANCESTOR, arguments[1]});
}

static lp_status build_to_timestamp(lp_parser *p, const lp_sql_value *arguments)
{
    return go_to(p, (destination){TO_TIME, arguments[1]});
}

static lp_status build_set_current(lp_parser *p, const lp_sql_value *arguments)
{
    if (!arguments[1].text == !arguments[2].text) {
        return lp_lexer_fail(p->lexer, p->statement->offset, p->err,
                             "give either snapshot_id or ref");
    }
    return go_to(p, arguments[1].text ? (destination){TO_ANY, arguments[1]}
                                      : (destination){TO_REF, arguments[2]});
}

static lp_status build_trino(lp_parser *p, const lp_sql_value *arguments)
{
    return go_to(p, (destination){TO_ANY, arguments[0]});
}

const lp_procedure lp_rollback_to_snapshot = {
    "rollback_to_snapshot",
    {{"table", LP_SQL_TABLE, LP_SQL_REQUIRED}, {"snapshot_id", LP_SQL_INTEGER, LP_SQL_REQUIRED}},
    build_to_snapshot,
};

const lp_procedure lp_rollback_to_timestamp = {
    "rollback_to_timestamp",
    {{"table", LP_SQL_TABLE, LP_SQL_REQUIRED}, {"timestamp", LP_SQL_TIME, LP_SQL_REQUIRED}},
    build_to_timestamp,
};

const lp_procedure lp_set_current_snapshot = {
    "set_current_snapshot",
    {
        {"table", LP_SQL_TABLE, LP_SQL_REQUIRED},
        {"snapshot_id", LP_SQL_INTEGER, LP_SQL_OPTIONAL},
        {"ref", LP_SQL_TEXT, LP_SQL_OPTIONAL},
    },
    build_set_current,
};

const lp_procedure lp_trino_rollback_to_snapshot = {
    "rollback_to_snapshot", {{"snapshot_id", LP_SQL_INTEGER, LP_SQL_REQUIRED}}, build_trino};

/* ---- FSCK ---- */

static lp_status run_fsck(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    LP_TRY(lp_step_operate(step, &outcome, err));
    const lp_json *files = lp_json_get(lp_json_get(outcome, "repair"), "files");
    lp_step_name_columns(
        step, "dataFilePath dataFileMissing deletionVectorPath deletionVectorFileMissing");
    for (size_t i = 0; i < lp_json_count(files); i++) {
        lp_step_begin_row(step);
        lp_step_put_copy(step, lp_json_get(lp_json_at(files, i), "location"));
        lp_step_put(step, lp_json_boolean(step->arena, true));
        lp_step_put_text(step, NULL);
        lp_step_put(step, lp_json_boolean(step->arena, false));
    }
    return LP_OK;
}

lp_status lp_parse_fsck(lp_parser *p)
{
    LP_TRY(lp_parser_expect(p, "REPAIR TABLE"));
    LP_TRY(lp_parser_table(p));
    lp_parser_begin(p, &lp_check_operation, run_fsck);
    LP_TRY(lp_parser_flag(p, "repair"));
    if (!lp_parser_accept(p, "DRY")) {
        return LP_OK;
    }
    LP_TRY(lp_parser_expect(p, "RUN"));
    return lp_parser_flag(p, "dry_run");
}
